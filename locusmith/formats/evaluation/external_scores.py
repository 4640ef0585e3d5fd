"""Read gene scores from other methods, either per signal or genome-wide."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.column_aliases import (
    CHROM_ALIASES,
    GENE_ALIASES,
    SIGNAL_ALIASES,
    AliasedTable,
    encode_categories,
)
from locusmith.formats.tabular.inference import find_numeric_columns, read_first_rows
from locusmith.formats.tabular.reader import TableFile
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes

_KEY_FIELDS = {
    "gene_id": GENE_ALIASES,
    "signal_id": SIGNAL_ALIASES,
    "trait": "trait study_id study phenotype",
}
_METADATA_FIELDS = {
    "study_id": "study_id",
    "trait_ids": "trait_ids trait_id",
    "symbol": "symbol gene_symbol gene_name gene",
    "chrom": CHROM_ALIASES,
    "nominated_by": "nominated_by",
    "label": "label",
    "label_set": "label_set",
}
_DISTANCE_FIELDS = {
    "dist_body": "dist_body distance_genebody distance",
    "dist_tss": "dist_tss distance_tss",
}
_LABELS = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1}
# The main scores of FLAMES, CALDERA, Open Targets' L2G, DEPICT and PoPS. PoPS is last, because the
# output of the first two also includes it.
_SCORE_ALIASES = (
    "FLAMES_scaled caldera score probability y_proba_full_model Nominal_P_value PoPS_Score"
)
_NETWAS_TYPES = {"gene_id": pa.string(), "training_label": pa.string(), "score": pa.float64()}


def read_candidates(path: Path, numeric_names: Collection[str]) -> pd.DataFrame:
    """Return one row per signal and gene, with those of `numeric_names` that `path` has."""
    table = AliasedTable(path, _KEY_FIELDS | _METADATA_FIELDS | _DISTANCE_FIELDS, numeric_names)
    table.require_fields("signal_id", "gene_id")
    requested = {name: column for name in numeric_names if (column := table.find_column(name))}
    table.columns_by_field |= requested
    candidates = table.read([*_DISTANCE_FIELDS, *requested])
    stem = path.name.partition(".")[0]
    candidates = candidates.assign(
        trait=candidates.get("trait", stem), label_set=candidates.get("label_set", stem)
    )
    if "label" in candidates:
        candidates["label"] = encode_categories(
            path, candidates["label"].astype("str"), _LABELS, "a label of 0 or 1"
        )
    keys = [*_KEY_FIELDS, "label_set"]
    invalid_masks = {
        f"has no {name}": candidates[name].isna() for name in [*keys, "label"] if name in candidates
    }
    invalid_masks["repeats a signal and gene"] = candidates.duplicated(keys)
    # An inconsistently spelled trait would split its signal in two.
    normalised_trait = candidates["trait"].str.normalize("NFKC").str.casefold().str.rstrip(".")
    first_trait = (
        candidates["trait"].groupby([normalised_trait, candidates["signal_id"]]).transform("first")
    )
    invalid_masks["spells its trait unlike the signal's first row"] = (
        candidates["trait"] != first_trait
    )
    for cause, is_invalid in invalid_masks.items():
        if is_invalid.any():
            row_index = int(is_invalid.argmax())
            ids = ", ".join(candidates[list(_KEY_FIELDS)].iloc[row_index].dropna())
            raise InputError(f"{path}: row {row_index + 1} ({ids}) {cause}.")
    if "chrom" in candidates:
        candidates["chrom"] = decode_chromosomes(encode_chromosomes(candidates["chrom"]))
    # TSS distances are often signed by direction.
    return candidates.assign(
        **{name: candidates[name].abs() for name in _DISTANCE_FIELDS if name in candidates}
    )


def read_gene_score(path: Path, column: str | None) -> tuple[pd.DataFrame, str]:
    """Return the scores in `column` (detected if None), and that column's name.

    The frame has `gene_id` and `score`, plus `trait`, `signal_id` and `method` if the file has
    them.
    """
    fields = _KEY_FIELDS | {"method": "method", "score": _SCORE_ALIASES}
    table = AliasedTable(path, fields, [column] if column else [])
    if "NetWAS Analysis Results" in "".join(table.file.preamble):  # comment lines, and no header
        return TableFile(path, names=list(_NETWAS_TYPES)).read(_NETWAS_TYPES), "NetWAS score"
    table.require_fields("gene_id")
    if column:
        table.columns_by_field["score"] = table.find_column(column) or column
    elif "score" not in table.columns_by_field:
        numeric = find_numeric_columns(read_first_rows(table.file))
        score_columns = [name for name in numeric if name not in table.columns_by_field.values()]
        if not score_columns:
            raise InputError(f"{path}: the table has no numeric column to use as the score.")
        if len(score_columns) > 1:
            raise InputError(
                f"{path}: the table has {len(score_columns)} columns of numbers "
                f"({', '.join(score_columns[:20])}). "
                f"Pass --score {path.name},column=NAME."
            )
        table.columns_by_field["score"] = score_columns[0]
    return table.read(["score"]), table.columns_by_field["score"]
