"""Read Open Targets' credible sets: gentropy 3's nested table, or gentropy 4's pair of tables."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from locusmith.errors import InputError
from locusmith.read_errors import translate_read_errors
from locusmith.settings.study import Kind

_SET_TABLE, _VARIANT_TABLE = "credible_set", "credible_set_variant"
_SIGNATURES = {
    _SET_TABLE: {"id", "studyId", "leadVariantId", "fineMappingMethod"},
    _VARIANT_TABLE: {"credibleSetId", "variantId", "posteriorProbability", "reportedBeta"},
}
_SET_FIELDS = {
    **dict.fromkeys(["studyLocusId", "credibleSetId", "id"], "set_id"),
    **dict.fromkeys(["finemappingMethod", "fineMappingMethod"], "source_method"),
    "studyId": "trait",
    "studyType": "kind",
    "qualityControls": "flags",
}
_MEMBER_FIELDS = {
    "variantId": "variant_id",
    "posteriorProbability": "posterior",
    **dict.fromkeys(["beta", "reportedBeta"], "beta"),
    **dict.fromkeys(["standardError", "reportedStandardError"], "se"),
}


def is_open_targets(names: Collection[str]) -> bool:
    """Return whether the column `names` are those of one of Open Targets' credible set tables."""
    is_nested = {"studyId", "locus"} <= set(names) and {"studyLocusId", "credibleSetId"} & {*names}
    return bool(is_nested or _identify_split_table(names))


def find_open_targets_files(path: Path, names: Collection[str]) -> dict[str, list[Path]]:
    """Return the files of both gentropy 4 tables by table name, or {} for any other table.

    `path`, whose columns are `names`, belongs to one table. The other table is the file or
    directory whose name differs from that of `path`, or of its directory, only in the table name.
    """
    if not (table := _identify_split_table(names)):
        return {}
    other_table = _SET_TABLE if table == _VARIANT_TABLE else _VARIANT_TABLE
    for location in (path, path.absolute().parent):
        other_name, count = re.subn(f"{table}(?!_)", other_table, location.name)
        if count and (other := location.with_name(other_name)).exists():
            files = {table: [path], other_table: _list_parquet_files(other)}
            if table == _VARIANT_TABLE:  # one part may contain only some members of a set
                files[table] = _list_parquet_files(location)
            if files[other_table]:
                return files
    raise InputError(
        f"{path}: gentropy 4's {table} table also needs its {other_table} table. Put "
        f"{table}.parquet and {other_table}.parquet, or directories with those names and no "
        "suffix, in one directory."
    )


def read_open_targets(path: Path, names: Collection[str]) -> pd.DataFrame:
    """Return a row for each member of each set in `path`, whose columns are `names`.

    A set with no members keeps one row, so that it is counted.
    """
    with translate_read_errors(path):
        if files := find_open_targets_files(path, names):
            sets, members, set_indices = _read_split_tables(path, files)
        else:
            sets = _read_fields([path], _SET_FIELDS | {"locus": "locus"})
            locus = sets["locus"].combine_chunks()
            members = _select_fields(pa.Table.from_struct_array(locus.flatten()), _MEMBER_FIELDS)
            set_indices = pc.list_parent_indices(locus).to_numpy()
    kinds = sets["kind"].to_pandas().str.removeprefix("sc").replace("tuqtl", Kind.SQTL.value)
    set_fields = pd.DataFrame(
        {
            "set_id": sets["set_id"].cast(pa.string()).to_pandas(),
            "trait": sets["trait"].to_pandas(),
            "kind": kinds.where(kinds.isin(list(Kind))),
            "source_method": sets["source_method"].to_pandas().str.lower(),
            "flags": pc.binary_join(sets["flags"].cast(pa.list_(pa.string())), "; ").to_pandas(),
        }
    )
    member_rows = set_fields.iloc[set_indices].reset_index(drop=True).join(members.to_pandas())
    return pd.concat([member_rows, set_fields.drop(np.unique(set_indices))], ignore_index=True)


def _identify_split_table(names: Collection[str]) -> str | None:
    return next((table for table, columns in _SIGNATURES.items() if columns <= set(names)), None)


def _list_parquet_files(location: Path) -> list[Path]:
    return sorted(location.glob("[!._]*.parquet")) if location.is_dir() else [location]


def _read_split_tables(
    path: Path, files: dict[str, list[Path]]
) -> tuple[pa.Table, pa.Table, np.ndarray]:
    """Return the sets that `path` refers to, all their members, and each member's set index."""
    id_column = "id" if path in files[_SET_TABLE] else "credibleSetId"
    set_ids = pq.read_table(path, columns=[id_column])[id_column].unique()
    sets = _read_fields(files[_SET_TABLE], _SET_FIELDS, pc.field("id").isin(set_ids))
    if len(sets) != len(set_ids):
        raise InputError(
            f"{path}: it refers to {len(set_ids):,} sets, but the {_SET_TABLE} table has "
            f"{len(sets):,} rows for them. Pass complete tables of one release."
        )
    members = _read_fields(
        files[_VARIANT_TABLE],
        _MEMBER_FIELDS | {"credibleSetId": "set_id"},
        pc.field("credibleSetId").isin(set_ids),
    )
    set_indices = pc.index_in(members["set_id"], sets["set_id"].combine_chunks()).to_numpy()
    return sets, members.drop_columns("set_id"), set_indices


def _read_fields(
    paths: list[Path], fields: dict[str, str], row_filter: pc.Expression | None = None
) -> pa.Table:
    columns = [name for name in pq.read_schema(paths[0]).names if name in fields]
    table = pq.read_table(
        paths, columns=columns, filters=row_filter, page_checksum_verification=True
    )
    if missing := set(fields.values()) - {fields[name] for name in columns}:
        expected = " or ".join(name for name, field in fields.items() if field == min(missing))
        raise InputError(f"{paths[0]}: the table has no column {expected}.")
    return _select_fields(table, fields)


def _select_fields(table: pa.Table, fields: dict[str, str]) -> pa.Table:
    return pa.table({fields[name]: table[name] for name in table.column_names if name in fields})
