"""The interface of the in-process and gRPC clients."""

from collections.abc import Iterator
from typing import Any, Protocol


class Client(Protocol):
    """Contains only names and addresses, so that it can be pickled and sent to a worker."""

    def call(self, rpc_name: str, request: Any) -> Any:
        """Send `request` to the unary RPC `rpc_name`, and return the response."""

    def stream(self, rpc_name: str, request: Any) -> Iterator[Any]:
        """Send `request` to the streaming RPC `rpc_name`, and yield the responses."""
