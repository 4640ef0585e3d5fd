"""Descriptors of the RPCs that the proto files declare, and the service factory."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from locusmith.errors import InputError
from locusmith.store.backends.base import ObjectStore
from locusmith_services.constants import SERVICES
from locusmith_services.rpc.base import Service

LOOKUP_SERVICE = "lookup"


@dataclass(frozen=True)
class Rpc:
    service: str  # the name used on the command line
    full_service_name: str  # the name used on the wire
    name: str
    request_type: Any
    response_type: Any
    is_streaming: bool

    def parse_request(self, data: bytes) -> Any:
        """Return `data` as a `request_type` message, or raise InputError."""
        try:
            return self.request_type.FromString(data)
        except DecodeError:
            raise InputError(f"The request is not a {self.request_type.__name__}.") from None


def iter_rpcs(service: str) -> Iterator[Rpc]:
    """Yield the RPCs in the proto file of `service`."""
    proto = import_module(f"locusmith_services.v1.{service}_pb2").DESCRIPTOR
    (descriptor,) = proto.services_by_name.values()
    for method in descriptor.methods:
        yield Rpc(
            service=service,
            full_service_name=descriptor.full_name,
            name=method.name,
            request_type=GetMessageClass(method.input_type),
            response_type=GetMessageClass(method.output_type),
            is_streaming=method.server_streaming,
        )


RPCS = {rpc.name: rpc for service in (*SERVICES, LOOKUP_SERVICE) for rpc in iter_rpcs(service)}


def create_service(service: str, object_store: ObjectStore) -> Service:
    """Return an instance of `service`. Its module and libraries are imported on first use."""
    module = import_module(f"locusmith_services.{service}.service")
    return getattr(module, f"{service.capitalize()}Service")(object_store)
