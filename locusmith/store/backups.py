"""Copies of the manifest, from which `store repair` restores it.

Each has the manifest's revision in its key, so concurrent writers cannot replace a newer one.
"""

import re
from contextlib import suppress

import pyarrow as pa

from locusmith.errors import UnavailableError
from locusmith.store.backends.base import ObjectStore

_PREFIX = "backups/"
BACKUP_PATTERN = rf"{_PREFIX}manifest-\d{{12}}\.json"


def list_backups(object_store: ObjectStore) -> list[str]:
    """Return the object keys of the backups, newest first."""
    keys = object_store.list_objects(_PREFIX)
    return sorted((key for key in keys if re.fullmatch(BACKUP_PATTERN, key)), reverse=True)


def write_backup(object_store: ObjectStore, revision: int, manifest_json: bytes) -> None:
    """Store `manifest_json` as the backup of `revision`, and delete the older backups."""
    key = f"{_PREFIX}manifest-{revision:012}.json"
    # The change is already committed, and a repair can add one run to an older backup.
    with suppress(UnavailableError):
        object_store.put_object(key, pa.py_buffer(manifest_json))
        for other_key in list_backups(object_store):
            if other_key < key:
                object_store.delete_object(other_key)
