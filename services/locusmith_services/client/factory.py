"""Selects the client implementation."""

from locusmith_services.client.base import Client
from locusmith_services.client.in_process import InProcessClient


def create_client(addresses: str | None, store_location: str, run_id: str = "") -> Client:
    """Return a gRPC client for `addresses` or, if there are none, an in-process client.

    The in-process client uses the store at `store_location`. Servers log `run_id` with each call.
    """
    if not addresses:
        return InProcessClient(store_location)
    # Imported here, so that an in-process run does not load gRPC.
    from locusmith_services.client.grpc_client import GrpcClient

    return GrpcClient.from_addresses(addresses, run_id)
