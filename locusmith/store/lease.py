"""Leases, which prevent garbage collection while another process is using the store."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow as pa

from locusmith.errors import LocusmithError
from locusmith.store.backends.base import ObjectStore

LEASE_PREFIX = "leases/"
_RENEWAL_INTERVAL_SECONDS = 60
_EXPIRY_SECONDS = 600


@contextmanager
def hold_lease(object_store: ObjectStore, lease_id: str) -> Iterator[None]:
    """Hold and renew the lease `lease_id`. If the process is killed, it expires in ten minutes."""
    key, released = LEASE_PREFIX + lease_id, threading.Event()

    def renew_lease() -> None:
        while not released.wait(_RENEWAL_INTERVAL_SECONDS):
            with suppress(LocusmithError):
                object_store.put_object(key, pa.py_buffer(b""))

    object_store.put_object(key, pa.py_buffer(b""))
    renewal_thread = threading.Thread(target=renew_lease, daemon=True)
    renewal_thread.start()
    try:
        yield
    finally:
        released.set()
        renewal_thread.join()
        with suppress(LocusmithError):
            object_store.delete_object(key)


def has_other_active_leases(object_store: ObjectStore, lease_id: str) -> bool:
    """Return whether any lease other than the caller's `lease_id` has not expired."""
    renewal_times = object_store.list_objects(LEASE_PREFIX)
    # The caller's lease provides the store's current time, which avoids clock skew. There is none
    # if the storage was too full to write it.
    now = renewal_times.pop(LEASE_PREFIX + lease_id, time.time())
    return any(now - renewal_time < _EXPIRY_SECONDS for renewal_time in renewal_times.values())
