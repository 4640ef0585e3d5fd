"""Import of a user's own gene table, whose columns are appended to the targets table."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.column_aliases import GENE_ALIASES, AliasedTable
from locusmith.formats.tabular.reader import TableFile
from locusmith.reference.gene_ids import to_gene_ids
from locusmith.store.tables.targets import GENE_ANNOTATIONS, TARGETS
from locusmith.store.target_view import LIST_SEPARATOR, OTHER_TRAITS_COLUMN

MAX_COLUMN_COUNT = 100
_RENAMED_PREFIX = "annotation_"
_MAX_LISTED_NAMES = 5


def ingest_gene_annotations(
    path: Path, genes: pd.DataFrame, aliases: pd.Series | None
) -> tuple[pd.DataFrame, str]:
    """Return the GENE_ANNOTATIONS rows of the table at `path`, and a description of the match.

    `genes` and `aliases` are as for `to_gene_ids`. A gene may have several rows, such as one for
    each drug: its distinct values are then joined in each column.
    """
    table = AliasedTable(path, {"gene": f"{GENE_ALIASES} approvedSymbol"})
    table.require_fields("gene")
    gene_column = table.columns_by_field["gene"]
    columns = [name for name in table.file.names if name and name != gene_column]
    output_names = _name_columns(path, columns)
    rows = table.file.read(dict.fromkeys([gene_column, *columns], pa.string()))
    gene_ids = to_gene_ids(rows[gene_column], genes, aliases)
    unmatched_names = rows.loc[gene_ids.isna(), gene_column].dropna().unique()
    examples = ", ".join(name[:40] for name in unmatched_names[:_MAX_LISTED_NAMES])
    if gene_ids.isna().all():
        raise InputError(
            f"{path}: column {gene_column} names no gene of --genes ({examples or 'no rows'}). "
            "Use Ensembl ids or symbols, or pass --gene-ids."
        )
    values = pd.DataFrame(
        {
            output_name: _aggregate_column(table.file, name, rows[name], gene_ids)
            for name, output_name in zip(columns, output_names, strict=True)
        },
        pd.Index(gene_ids.dropna().unique()),
    ).astype(object)
    records = [*values.where(values.notna(), None).to_dict("records"), dict.fromkeys(output_names)]
    annotations = [
        {"gene_id": gene_id, "annotations": json.dumps(record)}
        for gene_id, record in zip([*values.index, None], records, strict=True)
    ]
    description = f"{len(values):,} genes"
    if len(unmatched_names):
        description += f"; {len(unmatched_names):,} names match no gene, such as {examples}"
    return GENE_ANNOTATIONS.build_frame(annotations), description


def _name_columns(path: Path, columns: list[str]) -> list[str]:
    """Return the output name of each of `columns`, prefixed if `targets` has that column."""
    if not 0 < len(columns) <= MAX_COLUMN_COUNT:
        raise InputError(
            f"{path}: it has {len(columns):,} columns besides the gene; "
            f"expected 1 to {MAX_COLUMN_COUNT}."
        )
    reserved_names = {*TARGETS.schema.names, OTHER_TRAITS_COLUMN}
    names = [_RENAMED_PREFIX * (name.lower() in reserved_names) + name for name in columns]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path}: {count} columns would be named {name!r}. Rename one.")
    return names


def _aggregate_column(
    file: TableFile, name: str, text: pd.Series, gene_ids: pd.Series
) -> pd.Series:
    """Return each gene's value: a number if the column has at most one per gene, else text."""
    pairs = pd.DataFrame({"gene_id": gene_ids, "value": text}).dropna().drop_duplicates()
    # An identifier with a leading zero is not a number.
    if pairs["gene_id"].is_unique and not text.str.match(r"0\d").any():
        try:
            numbers = file.read({name: pa.float64()})[name][pairs.index]
        except InputError:
            pass
        else:
            if np.isfinite(numbers).all():
                return numbers.set_axis(pairs["gene_id"])
    return pairs.groupby("gene_id")["value"].agg(LIST_SEPARATOR.join)
