"""A client that runs the services in the calling process."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from locusmith.store.backends.factory import open_object_store
from locusmith_services.rpc.registry import RPCS, create_service


@dataclass(frozen=True)
class InProcessClient:
    """Implements Client on the store at `store_location`."""

    store_location: str

    def call(self, rpc_name: str, request: Any) -> Any:
        service = create_service(RPCS[rpc_name].service, open_object_store(self.store_location))
        # BLAS threads change the order of summation, and results must not depend on the CPU count.
        with threadpool_limits(1):
            return getattr(service, rpc_name)(request)

    def stream(self, rpc_name: str, request: Any) -> Iterator[Any]:
        return self.call(rpc_name, request)
