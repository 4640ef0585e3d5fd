"""Bearer token authentication."""

import hmac
import ipaddress
from collections.abc import Callable
from typing import Any

import grpc

from locusmith.errors import InputError
from locusmith_services.rpc.transport import build_authorization_header

_MIN_TOKEN_LENGTH = 16
# Kubernetes probes cannot send a token, and health checks expose no data.
_UNAUTHENTICATED_METHOD_PREFIX = "/grpc.health.v1.Health/"


def create_auth_interceptors(host: str) -> list[grpc.ServerInterceptor]:
    """Return the interceptors for a server on `host`. A non-loopback host requires a token."""
    expected_header = build_authorization_header()
    if expected_header is None:
        if not _is_loopback(host):
            raise InputError(
                f"To listen on {host}, set LOCUSMITH_TOKEN to a secret that clients send."
            )
        return []
    if len(expected_header.removeprefix("Bearer ")) < _MIN_TOKEN_LENGTH:
        raise InputError(f"LOCUSMITH_TOKEN must have at least {_MIN_TOKEN_LENGTH} characters.")
    return [_TokenInterceptor(expected_header.encode())]


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class _TokenInterceptor(grpc.ServerInterceptor):
    def __init__(self, expected_header: bytes) -> None:
        self._expected_header = expected_header

    def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Any],
        details: grpc.HandlerCallDetails,
    ) -> Any:
        header = str(dict(details.invocation_metadata).get("authorization", "")).encode()
        if details.method.startswith(_UNAUTHENTICATED_METHOD_PREFIX) or hmac.compare_digest(
            header, self._expected_header
        ):
            return continuation(details)
        # A bidirectional streaming handler can reject any kind of call without reading its request.
        return grpc.stream_stream_rpc_method_handler(_reject_call)


def _reject_call(_: Any, context: grpc.ServicerContext) -> Any:
    context.abort(
        grpc.StatusCode.UNAUTHENTICATED, "The token (LOCUSMITH_TOKEN) is missing or invalid."
    )
