"""Checks of a file's set ids against its probabilities, which add up to about 1 in each set."""

import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.studies.credible_sets import CredibleSetFile

# Heuristics.
MIN_POSTERIOR_SUM, MAX_POSTERIOR_SUM = 0.9, 1.1
_MIN_MERGED_POSTERIOR_SUM = 1.5
_MIN_MEMBER_POSTERIOR = 1e-4  # a region's remaining variants include far less probable ones
_MAX_MEMBER_GAP_BP = 1_000_000
_SET_COLUMNS = ["trait", "region", "chrom", "set_id"]


def normalise_set_ids(rows: pd.DataFrame) -> pd.Series:
    """Return the `set_id` of `rows`, with null for variants in no set.

    -1 means no set. So does 0, as in CARMA's tables, unless sets are numbered from 0: the file
    also uses -1, or most groups numbered 0 have the probabilities of a credible set.
    """
    set_ids = rows["set_id"].str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    if (set_ids == "-1").any():
        return set_ids.replace("-1", None)
    posteriors = rows[set_ids == "0"].groupby(_SET_COLUMNS, dropna=False)["posterior"]
    is_set = (posteriors.sum() >= MIN_POSTERIOR_SUM) & (posteriors.min() >= _MIN_MEMBER_POSTERIOR)
    return set_ids if is_set.mean() > 0.5 else set_ids.replace("0", None)


def validate_set_ids(rows: pd.DataFrame, file: CredibleSetFile) -> None:
    """Raise InputError if one id names several sets in `rows`, which are all rows of `file`."""
    if "region" in file.explicit_fields:
        return
    members = rows.dropna(subset=["set_id", "posterior"]).drop_duplicates(
        [*_SET_COLUMNS, "pos", "effect_allele", "other_allele", "posterior"]
    )
    sets = members.groupby(_SET_COLUMNS, dropna=False)
    members = members.assign(group=sets.ngroup(), total=sets["posterior"].transform("sum"))
    merged = members[members["total"] > _MIN_MERGED_POSTERIOR_SUM].sort_values(["group", "pos"])
    if merged.empty:
        return
    if column := _find_grouping_column(merged, file.read_unused_columns()):
        problem = f"it contains a separate set for each value of the column {column}"
        advice = f"Pass --column region={column}, or --column trait={column} if those are traits."
    else:
        is_distant = merged.groupby("group")["pos"].diff() > _MAX_MEMBER_GAP_BP
        merged = merged[is_distant & merged["set_id"].str.fullmatch(r"(?i)(L|CS)?_?\d+")]
        problem = f"its variants are over {_MAX_MEMBER_GAP_BP // 10**6} Mb apart"
        advice = (
            "If sets are numbered within each locus, pass that column as --column region=NAME. "
            "Otherwise pass --column region=none."
        )
    if len(merged):
        example = merged.iloc[0]
        raise InputError(
            f"the probabilities of set {example['set_id']} on chromosome {example['chrom']} add "
            f"up to {example['total']:.2f}, and {problem}. {advice}"
        )


def _find_grouping_column(merged: pd.DataFrame, unused_columns: pd.DataFrame) -> str | None:
    """Return the coarsest of `unused_columns` that splits the groups of `merged` into sets."""
    distinct_counts = unused_columns.nunique()
    # A column with a value for each row would separate any variants with probabilities near 1.
    for name in distinct_counts[distinct_counts < len(unused_columns)].sort_values().index:
        values = unused_columns.loc[merged.index, name]
        if (pd.to_numeric(values, errors="coerce") % 1 > 0).any():
            continue  # so would a measurement, such as an allele frequency
        totals = merged.groupby(["group", values], dropna=False)["posterior"].sum()
        if totals.median() >= MIN_POSTERIOR_SUM and totals.max() <= _MIN_MERGED_POSTERIOR_SUM:
            return str(name)
    return None
