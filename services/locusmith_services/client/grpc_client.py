"""A client that calls the services over gRPC."""

import os
import random
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import grpc

from locusmith.errors import InputError, UnavailableError
from locusmith.read_errors import translate_read_errors
from locusmith.retry import call_with_retries
from locusmith_services.constants import SERVICES
from locusmith_services.rpc.registry import RPCS
from locusmith_services.rpc.status import decode_error
from locusmith_services.rpc.transport import (
    KEEPALIVE_MS,
    MESSAGE_LIMITS,
    RUN_ID_HEADER,
    build_authorization_header,
)

DEFAULT_TIMEOUT_SECONDS = 3600.0
_CHANNEL_OPTIONS = [
    *MESSAGE_LIMITS,
    # One connection per call lets a Kubernetes Service balance calls over replicas.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.service_config", '{"loadBalancingConfig":[{"pick_first":{"shuffleAddressList":true}}]}'),
    # By default gRPC sends even a loopback call, with its token, through `https_proxy`.
    ("grpc.enable_http_proxy", 0),
    # Keepalive pings detect a server that dies during a long call.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
]


@dataclass(frozen=True)
class GrpcClient:
    """Implements Client. Reads LOCUSMITH_TOKEN at each call, so that it is never pickled."""

    addresses: dict[str, list[str]]  # replicas by service name; those under "" serve any service
    run_id: str = ""
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS

    @classmethod
    def from_addresses(
        cls, text: str, run_id: str = "", timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    ) -> Self:
        """Create a client from `text`, a comma-separated list of `[SERVICE=]HOST:PORT`."""
        addresses = defaultdict(list)
        for entry in text.split(","):
            service, _, address = entry.strip().rpartition("=")
            if service not in ("", *SERVICES):
                raise InputError(f"--services names {service!r}, not one of {', '.join(SERVICES)}.")
            addresses[service].append(address)
        return cls(dict(addresses), run_id, timeout_seconds)

    def call(self, rpc_name: str, request: Any) -> Any:
        """Try the replicas in random order, and back off only if all of them are unavailable."""
        replicas = self._get_replicas(RPCS[rpc_name].service)

        def call_replica(address: str) -> Any:
            with self._start_call(address, rpc_name, request) as response:
                return response

        def call_with_failover() -> Any:
            *first_addresses, last_address = random.sample(replicas, len(replicas))
            for address in first_addresses:
                with suppress(UnavailableError):
                    return call_replica(address)
            return call_replica(last_address)

        return call_with_retries(call_with_failover)

    def stream(self, rpc_name: str, request: Any) -> Iterator[Any]:
        address = random.choice(self._get_replicas(RPCS[rpc_name].service))
        with self._start_call(address, rpc_name, request) as responses:
            yield from responses

    @contextmanager
    def _start_call(self, address: str, rpc_name: str, request: Any) -> Iterator[Any]:
        rpc = RPCS[rpc_name]
        headers = {RUN_ID_HEADER: self.run_id, "authorization": build_authorization_header()}
        metadata = [(name, value) for name, value in headers.items() if value]
        with _open_channel(address) as channel:
            create_stub: Any = channel.unary_stream if rpc.is_streaming else channel.unary_unary
            stub = create_stub(
                f"/{rpc.full_service_name}/{rpc_name}",
                rpc.request_type.SerializeToString,
                rpc.response_type.FromString,
            )
            try:
                yield stub(request, self.timeout_seconds, metadata)
            except grpc.RpcError as error:
                # An RpcError cannot be pickled, so it would not reach the driver from a worker.
                message = f"The {rpc.service} service at {address}: {error.details() or ''}"
                trailers: Any = error.trailing_metadata() or ()
                raise decode_error(error.code(), dict(trailers), message) from None

    def _get_replicas(self, service: str) -> list[str]:
        if service not in SERVICES:  # every server provides the lookup service
            return next(iter(self.addresses.values()))
        if replicas := self.addresses.get(service) or self.addresses.get(""):
            return replicas
        raise InputError(f"--services has no address for {service}.")


def _open_channel(address: str) -> grpc.Channel:
    if not (ca_file := os.environ.get("LOCUSMITH_TLS_CA")):
        return grpc.insecure_channel(address, _CHANNEL_OPTIONS)
    with translate_read_errors(Path(ca_file)):
        credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes())
    return grpc.secure_channel(address, credentials, _CHANNEL_OPTIONS)
