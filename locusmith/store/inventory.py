"""Lists a store's study metadata, duplicate studies and corrupt shards."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import pandas as pd

from locusmith.errors import CorruptionError
from locusmith.store.keys import RESULT_KEY
from locusmith.store.manifest import Manifest, StudyRecord
from locusmith.store.packs import Results
from locusmith.store.tables.finemap import LOCI, WINDOWS
from locusmith.store.tables.study import STUDIES

_LEAD_COLUMNS = ["lead_variant_id", "neg_log10_p"]


def find_duplicates(results: Results, studies: Iterable[tuple[str, str, str]]) -> dict[str, str]:
    """Map each duplicate study's id to the id of its first occurrence.

    `studies` are tuples of id, file SHA-256 and ingested result key. One file can contain several
    traits, so a duplicate must also have the same strongest association.
    """
    studies = list(studies)
    digest_counts = Counter(sha256 for _, sha256, _ in studies)
    candidates = [study for study in studies if digest_counts[study[1]] > 1]
    if not candidates:
        return {}
    keys = [key for *_, key in candidates]
    # Summary statistics are ingested as WINDOWS, and credible sets as LOCI.
    leads = pd.concat(
        results.read_frame(table, keys, columns=_LEAD_COLUMNS) for table in (WINDOWS, LOCI)
    )
    leads = leads.fillna({"neg_log10_p": 0}).sort_values(_LEAD_COLUMNS[::-1])
    strongest_leads = {key: tuple(lead) for *lead, key in leads.to_numpy()}
    first_ids: dict[object, str] = {}
    duplicates = {}
    for study_id, sha256, key in candidates:
        if key in strongest_leads:
            first_id = first_ids.setdefault((sha256, strongest_leads[key]), study_id)
            if first_id != study_id:
                duplicates[study_id] = first_id
    return duplicates


def find_duplicate_records(results: Results, studies: Sequence[StudyRecord]) -> dict[str, str]:
    """Return `find_duplicates` of `studies`."""
    return find_duplicates(results, ((s.study_id, s.sha256, s.key) for s in studies))


def describe_corruption(manifest: Manifest, shards: Collection[str]) -> list[str]:
    """Return a line with the remedy for each study or reference in `shards` that is in use.

    Ingested studies and references cannot be recomputed from the store.
    """
    shard_by_key = {
        key: shard
        for shard in shards
        for pack in manifest.packs
        if shard in pack.shards.values()
        for key in pack.result_keys
    }
    if not shard_by_key:
        return []
    lines = [
        f"The store's copy of {study.study_id} is corrupt ({shard_by_key[study.key]}). "
        "Pass its input file to `locusmith run` again, or remove it with `locusmith store remove`."
        for study in manifest.studies
        if study.key in shard_by_key
    ]
    study_keys = {study.key for study in manifest.studies}
    study_records_json = "".join(
        study.model_dump_json(exclude={"results"}) for study in manifest.studies
    )
    return lines + [
        f"The store's copy of {', '.join(manifest.references.get(key, ['a reference']))} is "
        f"corrupt ({shard}). Pass that file to `locusmith run` to import it again."
        for key, shard in shard_by_key.items()
        if key not in study_keys and key in study_records_json
    ]


def list_studies(manifest: Manifest, results: Results) -> pd.DataFrame:
    """Return one row for each published study, oldest first."""
    intact_keys, studies = manifest.get_result_keys(), manifest.studies
    metadata, duplicates = {}, {}
    # CorruptionError is suppressed so that a corrupt store's ids can be listed for `store remove`.
    readable_studies = [study for study in studies if study.key in intact_keys]
    with suppress(CorruptionError):
        keys = [study.key for study in readable_studies]
        frame = results.read_frame(STUDIES, keys, columns=["trait", "tissue", "content"])
        metadata = frame.set_index(RESULT_KEY).to_dict("index")
        duplicates = find_duplicate_records(results, readable_studies)
    rows = [
        {
            "study_id": study.study_id,
            "kind": study.kind.value,
            **metadata.get(study.key, {}),
            "stages": ",".join(study.results),
            "status": "ok" if intact_keys.issuperset(study.get_result_keys()) else "corrupt",
            "duplicate_of": duplicates.get(study.study_id),
            "sha256": study.sha256,
        }
        for study in studies
    ]
    columns = ["study_id", "kind", "trait", "tissue", "content", "stages", "status"]
    return pd.DataFrame(rows, columns=[*columns, "duplicate_of", "sha256"])
