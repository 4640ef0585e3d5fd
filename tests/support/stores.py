"""Helpers for comparing stores."""

from pathlib import Path

import pyarrow as pa
from pandas.testing import assert_frame_equal

from locusmith.store.backends.factory import open_object_store
from locusmith.store.tables.public import PUBLIC_TABLES


def assert_same_tables(left, right, *, skip=()):
    for name in PUBLIC_TABLES.keys() - set(skip):
        assert_frame_equal(left.table(name), right.table(name), check_exact=True, obj=name)


def upload_store(directory, location):
    """Copy every object of the store in `directory` to `location`, and return its object store."""
    object_store = open_object_store(location)
    paths = [path for path in Path(directory).rglob("[!.]*") if path.is_file()]
    for path in sorted(paths, key=lambda path: path.name == "manifest.json"):
        key = path.relative_to(directory).as_posix()
        object_store.put_object(key, pa.py_buffer(path.read_bytes()))
    return object_store


def get_result_keys(store):
    """Return the keys of all finished results in `store`, published or not."""
    return store.manifest.get_result_keys()
