"""Channel options and request headers that the server and the client have in common."""

import os

from locusmith.errors import InputError

MAX_MESSAGE_BYTES = 2**26
MESSAGE_LIMITS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
]
RUN_ID_HEADER = "locusmith-run-id"
KEEPALIVE_MS = 20_000


def build_authorization_header() -> str | None:
    """Return the bearer header for LOCUSMITH_TOKEN, or None if that variable is not set."""
    # The token is not a flag, because `ps` shows flags to every user.
    token = os.environ.get("LOCUSMITH_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("LOCUSMITH_TOKEN must be one line of ASCII to be sent as a gRPC header.")
    return f"Bearer {token}" if token else None
