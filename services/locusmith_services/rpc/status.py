"""Converts exceptions to gRPC statuses with trailing metadata, and back.

The status message is for users only and is never parsed.
"""

from collections.abc import Mapping

from grpc import StatusCode

from locusmith.errors import CorruptionError, InputError, LocusmithError, UnavailableError
from locusmith_services.rpc.cancellation import CancelledError

ERROR_CODE_TRAILER = "locusmith-error-code"
SHARD_TRAILER = "locusmith-shard"
INTERNAL_ERROR_CODE = "internal"


class OverloadedError(UnavailableError):
    """The server is already running its maximum number of concurrent calls."""

    code = "overloaded"


# Subclasses precede their base classes.
_STATUS_BY_ERROR_TYPE: dict[type[LocusmithError], StatusCode] = {
    InputError: StatusCode.INVALID_ARGUMENT,
    CorruptionError: StatusCode.DATA_LOSS,
    OverloadedError: StatusCode.RESOURCE_EXHAUSTED,
    UnavailableError: StatusCode.UNAVAILABLE,
    CancelledError: StatusCode.CANCELLED,
}
_ERROR_TYPE_BY_STATUS: dict[StatusCode, type[LocusmithError]] = {
    StatusCode.INVALID_ARGUMENT: InputError,
    StatusCode.UNAUTHENTICATED: InputError,
    StatusCode.RESOURCE_EXHAUSTED: InputError,  # without an error code: the message is too large
    StatusCode.UNAVAILABLE: UnavailableError,
    StatusCode.CANCELLED: UnavailableError,  # the server is shutting down
}


def encode_error(error: Exception) -> tuple[StatusCode, dict[str, str]]:
    """Return the status and the trailing metadata that represent `error`."""
    code = error.code if isinstance(error, LocusmithError) else INTERNAL_ERROR_CODE
    trailers = {ERROR_CODE_TRAILER: code}
    if isinstance(error, CorruptionError):
        trailers[SHARD_TRAILER] = error.shard
    for error_type, status in _STATUS_BY_ERROR_TYPE.items():
        if isinstance(error, error_type):
            return status, trailers
    return StatusCode.INTERNAL, trailers


def decode_error(status: StatusCode, trailers: Mapping[str, str], message: str) -> LocusmithError:
    """Return the exception for a call that failed with `status`, `trailers` and `message`.

    Failures that gRPC itself reports have no trailers, and are classified by `status` alone.
    """
    code = trailers.get(ERROR_CODE_TRAILER)
    if code == CorruptionError.code and SHARD_TRAILER in trailers:
        return CorruptionError(trailers[SHARD_TRAILER])
    if code == OverloadedError.code:
        return OverloadedError(message)
    error = _ERROR_TYPE_BY_STATUS.get(status, LocusmithError)(message)
    error.code = code or error.code
    return error
