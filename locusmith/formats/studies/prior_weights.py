"""Read variants' relative prior odds of being causal, such as PolyFun's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.reader import TableFile

# Variants are matched regardless of allele order.
_ALIASES = {
    "prior_weight": ("prior_weight", "snpvar", "weight", "prior"),
    "chrom": ("chrom", "chr", "chromosome"),
    "pos": ("pos", "bp", "position", "base_pair_location"),
    "effect_allele": ("effect_allele", "a1", "alt", "allele1", "ea"),
    "other_allele": ("other_allele", "a2", "ref", "allele2", "oa", "nea"),
    "rsid": ("rsid", "snp", "id"),
}
SITE_COLUMNS = ["chrom", "pos", "effect_allele", "other_allele"]


def read_prior_weights(path: Path) -> pd.DataFrame:
    """Return prior_weight, with `SITE_COLUMNS` if `path` has them all and otherwise with rsid."""
    table = TableFile(path, [name for names in _ALIASES.values() for name in names])
    header = {normalise_column_name(name) for name in table.names}
    columns = {
        field: matches[0]
        for field, names in _ALIASES.items()
        if (matches := [name for name in names if normalise_column_name(name) in header])
    }
    fields = ["prior_weight", *(SITE_COLUMNS if columns.keys() >= set(SITE_COLUMNS) else ["rsid"])]
    if not columns.keys() >= set(fields):
        raise InputError(
            f"{path}: prior weights need a column prior_weight (or SNPVAR), and either chrom, pos "
            f"and two alleles, or rsid. The header is {' '.join(table.names)[:200]!r}"
        )
    numeric_fields = ("prior_weight", "pos")
    rows = table.read(
        {
            columns[field]: pa.float64() if field in numeric_fields else pa.string()
            for field in fields
        }
    )
    rows = rows.set_axis(fields, axis="columns").dropna()
    weights = rows["prior_weight"].to_numpy()
    if len(invalid_weights := weights[(weights < 0) | np.isinf(weights)]):
        raise InputError(
            f"{path}: {invalid_weights[0]:g} is not a valid prior weight. Pass odds, not their "
            "logarithms."
        )
    if not weights.any():
        raise InputError(f"{path}: no variant has a prior weight above zero.")
    return rows
