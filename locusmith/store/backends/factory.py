"""Selects the object store implementation for a location."""

from pathlib import Path

from locusmith.store.backends.base import ObjectStore
from locusmith.store.backends.local import LocalObjectStore


def open_object_store(location: str) -> ObjectStore:
    """Open `location`, a directory or `s3://bucket/prefix`. Nothing is created until a write."""
    if location.startswith("s3://"):
        # Imported here, so that commands on a local store do not load the S3 client.
        from locusmith.store.backends.s3 import S3ObjectStore

        return S3ObjectStore(location)
    return LocalObjectStore(Path(location))
