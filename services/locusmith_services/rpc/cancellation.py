"""Cooperative cancellation of long calls."""

from collections.abc import Callable
from contextvars import ContextVar

from locusmith.errors import LocusmithError

# The server sets this for each call. An in-process call is always active.
is_call_active: ContextVar[Callable[[], bool]] = ContextVar("is_call_active", default=lambda: True)


class CancelledError(LocusmithError):
    """The client cancelled the call, or its deadline expired."""

    code = "cancelled"


def raise_if_cancelled() -> None:
    """Raise CancelledError if the client of the current call is no longer waiting."""
    if not is_call_active.get()():
        raise CancelledError("The call was cancelled, or its deadline expired.")
