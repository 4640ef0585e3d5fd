"""A gRPC server for any subset of the services."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server
from threadpoolctl import threadpool_limits

from locusmith.errors import InputError
from locusmith.read_errors import translate_read_errors
from locusmith.store.backends.base import ObjectStore
from locusmith_services.rpc.registry import LOOKUP_SERVICE, create_service, iter_rpcs
from locusmith_services.rpc.transport import KEEPALIVE_MS, MESSAGE_LIMITS
from locusmith_services.server.auth import create_auth_interceptors
from locusmith_services.server.handlers import ConcurrencyLimiter, log_event
from locusmith_services.server.settings import ServerSettings

# Threads in addition to `max_calls`, for health checks and for rejecting calls.
_SPARE_THREADS = 16
_SERVER_OPTIONS = [
    *MESSAGE_LIMITS,
    # Without this a second server could bind the same port and receive some of the calls.
    ("grpc.so_reuseport", 0),
    # Keepalive pings detect a dead client, whose stream would otherwise occupy a slot for hours.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
]


@contextmanager
def run_server(
    services: Iterable[str], object_store: ObjectStore, settings: ServerSettings
) -> Iterator[grpc.Server]:
    """Yield a running server for `services` and the lookup service, on `object_store`.

    On exit, health checks fail and running calls have `settings.grace` seconds to finish.
    """
    host, _ = _parse_address(settings.listen)
    pool = ThreadPoolExecutor(settings.max_calls + _SPARE_THREADS)
    server = grpc.server(pool, interceptors=create_auth_interceptors(host), options=_SERVER_OPTIONS)
    limiter, health_servicer = ConcurrencyLimiter(settings.max_calls), health.HealthServicer()
    service_names = []
    for service in dict.fromkeys([*services, LOOKUP_SERVICE]):
        instance, rpcs = create_service(service, object_store), list(iter_rpcs(service))
        handlers = {
            rpc.name: limiter.create_handler(rpc, getattr(instance, rpc.name)) for rpc in rpcs
        }
        service_names.append(rpcs[0].full_service_name)
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(service_names[-1], handlers)]
        )
        health_servicer.set(service_names[-1], health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
    reflection.enable_server_reflection([*service_names, health.SERVICE_NAME], server)
    threadpool_limits(1)  # as in InProcessClient, so that the results are bit-identical
    port = _bind_port(server, settings)
    if settings.metrics:
        _serve_metrics(settings.metrics)
    server.start()
    log_event(
        "serving", address=f"{host}:{port}", services=service_names, tls=bool(settings.tls_cert)
    )
    try:
        yield server
    finally:
        log_event("stopping")
        health_servicer.enter_graceful_shutdown()
        server.stop(settings.grace).wait()


def _bind_port(server: grpc.Server, settings: ServerSettings) -> int:
    pem_paths = [path for path in (settings.tls_key, settings.tls_cert) if path]
    if len(pem_paths) == 1:
        raise InputError("--tls-cert and --tls-key must be passed together.")
    pem = []
    for path in pem_paths:
        with translate_read_errors(path):
            pem.append(path.read_bytes())
    try:
        if not pem:
            return server.add_insecure_port(settings.listen)
        credentials = grpc.ssl_server_credentials([(pem[0], pem[1])])
        return server.add_secure_port(settings.listen, credentials)
    except RuntimeError:
        cause = "it is in use" + (", or the certificate and key are not a PEM pair" if pem else "")
        raise InputError(f"Cannot listen on {settings.listen}: {cause}.") from None


def _serve_metrics(address: str) -> None:
    host, port = _parse_address(address)
    try:
        start_http_server(port, host.strip("[]"))
    except OSError as error:
        raise InputError(f"Cannot serve metrics on {address}: {error.strerror}.") from None


def _parse_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"{address!r} is not HOST:PORT.")
    return host, int(port)
