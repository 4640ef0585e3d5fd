"""The base class of the services."""

from locusmith.store.backends.base import ObjectStore


class Service:
    """Subclasses have one method per RPC in their proto file, and access only `object_store`."""

    def __init__(self, object_store: ObjectStore) -> None:
        self.object_store = object_store
