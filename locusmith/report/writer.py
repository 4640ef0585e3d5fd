"""Writes or updates STORE/report."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import pyarrow as pa
from threadpoolctl import threadpool_limits

from locusmith.errors import InputError
from locusmith.report.data.plan import plan_data_files
from locusmith.report.data.serialise import serialise_as_script
from locusmith.report.page import GENERATOR_TAG, render_page
from locusmith.report.selection import list_gwas, select_report_contents
from locusmith.store.backends.base import ObjectStore
from locusmith.store.history import generate_run_id
from locusmith.store.lease import has_other_active_leases, hold_lease
from locusmith.store.reader import Store

PAGE_KEY = "report/index.html"
_DATA_PREFIX = "report/data/"
_DATA_KEY_PATTERN = re.compile(rf"{_DATA_PREFIX}[0-9a-f]{{24}}\.js")


@dataclass(frozen=True)
class Report:
    """A written report."""

    location: str  # path or s3:// URL of index.html
    shown_gwas_count: int
    stored_gwas_count: int


def write_report(
    store: Store,
    *,
    studies: Collection[str] = (),
    traits: Collection[str] = (),
    preferred: Collection[str] = (),
) -> Report:
    """Write the report of the GWAS ids in `studies`, restricted to any `traits`.

    With neither, a default selection starts with the ids in `preferred`. Data files precede the
    page, so the report is complete even during a write or after an interruption.
    """
    object_store, run_id = store.results.object_store, generate_run_id()
    location = object_store.location
    # The genotype products are small, so additional BLAS threads would only busy-wait.
    with hold_lease(object_store, run_id), threadpool_limits(1):
        while True:
            # The page is read before the manifest, so it is never replaced by an older snapshot.
            old_page = object_store.get_object(PAGE_KEY)
            if old_page and GENERATOR_TAG not in old_page.data:
                raise InputError(
                    f"{location}/{PAGE_KEY} is not Locusmith's, so no report was written. "
                    f"Move it, then run `locusmith report {location}`."
                )
            store = Store(location)
            selection = select_report_contents(store, studies, traits, preferred)
            plan = plan_data_files(store, selection)
            existing_keys = object_store.list_objects(_DATA_PREFIX).keys()
            for name, build_data in plan.builders.items():
                if _get_data_key(name) not in existing_keys:
                    script = serialise_as_script(name, build_data())
                    object_store.put_object(_get_data_key(name), pa.py_buffer(script))
            page = render_page(plan.file_index)
            if (old_page and old_page.data == page) or object_store.compare_and_swap(
                PAGE_KEY, page, old_page.version if old_page else None
            ):
                break
        unused_keys = existing_keys - set(map(_get_data_key, plan.builders))
        _delete_unused_files(object_store, unused_keys, run_id)
    return Report(f"{location}/{PAGE_KEY}", len(selection.studies), len(list_gwas(store)))


def _get_data_key(name: str) -> str:
    return f"{_DATA_PREFIX}{name}.js"


def _delete_unused_files(object_store: ObjectStore, unused_keys: set[str], run_id: str) -> None:
    data_keys = list(filter(_DATA_KEY_PATTERN.fullmatch, unused_keys))
    # A concurrent run's new files are unreferenced until it writes its page.
    if data_keys and not has_other_active_leases(object_store, run_id):
        for key in data_keys:
            object_store.delete_object(key)
