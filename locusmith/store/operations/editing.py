"""Removal and renaming of studies. The caller then recomputes the results that depend on them."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches

import pandas as pd

from locusmith.errors import InputError
from locusmith.store.keys import KEY_PATTERN, RESULT_KEY, compute_result_key
from locusmith.store.manifest import StudyRecord
from locusmith.store.schema import Table
from locusmith.store.tables.registry import index_tables
from locusmith.store.transaction import StoreTransaction


def require_studies(location: str, studies: Sequence[StudyRecord], ids: Collection[str]) -> None:
    """Raise InputError if one of `ids` is not among `studies`, of the store at `location`."""
    stored_ids = {study.study_id for study in studies}
    for study_id in ids:
        if study_id not in stored_ids:
            suggestions = get_close_matches(study_id, stored_ids)
            hint = f" Did you mean {' or '.join(suggestions)}?" if suggestions else ""
            raise InputError(f"{location} has no study {study_id}.{hint}")


def remove_studies(transaction: StoreTransaction, study_ids: Collection[str]) -> list[StudyRecord]:
    """Return the published studies without `study_ids`."""
    studies = transaction.manifest.studies
    require_studies(transaction.object_store.location, studies, study_ids)
    return [study for study in studies if study.study_id not in study_ids]


def rename_study(transaction: StoreTransaction, old_id: str, new_id: str) -> list[StudyRecord]:
    """Return the published studies, with a copy of `old_id` under `new_id` and with no results."""
    studies, location = transaction.manifest.studies, transaction.object_store.location
    require_studies(location, studies, [old_id])
    if not new_id or new_id != new_id.strip() or not new_id.isprintable():
        raise InputError(f"The new id is {new_id!r}: expected printable text with no outer spaces.")
    if any(study.study_id == new_id for study in studies):
        raise InputError(f"{location} already has a study {new_id}. Remove or rename it first.")

    def rename_key(match: re.Match[str]) -> str:
        return _rename_result(transaction, match[0], old_id, new_id)

    def rename_record(study: StudyRecord) -> StudyRecord:
        # Besides the ingested study, a config can refer to imported rows that name the study.
        record = study.model_copy(update={"results": {}}).model_dump_json()
        renamed = StudyRecord.model_validate_json(re.sub(KEY_PATTERN, rename_key, record))
        return renamed.model_copy(update={"study_id": new_id})

    return [rename_record(study) if study.study_id == old_id else study for study in studies]


def _rename_result(transaction: StoreTransaction, key: str, old_id: str, new_id: str) -> str:
    """Return the key of a copy of result `key` under `new_id`, or `key` if it names no study."""
    results = transaction.results
    if not results.is_readable(key):
        return key
    tables = [index_tables()[name] for name in results.get_packs([key])[0].shards]
    if not any("study_id" in table.schema.names for table in tables):
        return key

    def rename_rows(table: Table) -> pd.DataFrame:
        rows = results.read_arrow(table, [key]).drop_columns(RESULT_KEY)
        frame = rows.to_pandas(types_mapper=pd.ArrowDtype)
        if "study_id" in frame:
            frame = frame[frame["study_id"] == old_id].assign(study_id=new_id)
        if "signal_id" in frame and len(frame):
            frame["signal_id"] = new_id + frame["signal_id"].str.slice(len(old_id))
        return frame

    new_key = compute_result_key("renamed", key, new_id)
    transaction.ensure_result(new_key, lambda: {table: rename_rows(table) for table in tables})
    return new_key
