"""Conversions between protobuf messages and the library's dataclasses."""

from google.protobuf.message import Message

from locusmith.settings.validation import validate_settings
from locusmith.store.packs import Pack
from locusmith_services.v1 import store_pb2


def decode_settings[T](message: Message, settings_type: type[T]) -> T:
    """Return `message` as a validated `settings_type`. Unset fields take their defaults."""
    return validate_settings(
        settings_type, {field.name: value for field, value in message.ListFields()}
    )


def decode_pack(message: store_pb2.Pack) -> Pack:
    """Return `message` as a store Pack."""
    return Pack(tuple(message.result_keys), dict(message.shards))


def encode_pack(pack: Pack) -> store_pb2.Pack:
    """Return `pack` as a protobuf message."""
    return store_pb2.Pack(result_keys=pack.result_keys, shards=pack.shards)
