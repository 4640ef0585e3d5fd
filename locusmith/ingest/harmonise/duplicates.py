"""Sorting and deduplication of a study's variants."""

import numpy as np
import pandas as pd

from locusmith.ingest.exclusions import ExclusionReason
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import Column, VariantColumns
from locusmith.ingest.harmonise.qc_log import QcLog
from locusmith.store.tables.study import ZSource

# Ties are broken by value, so that the retained row does not depend on file order.
_TIE_BREAK_COLUMNS: tuple[Column, ...] = ("z", "rsid", "se", "n", "eaf")


def remove_duplicates(variants: VariantColumns, log: QcLog, *, is_hit_list: bool) -> None:
    """Sort `variants`, then retain one of each set of equal rows and none of conflicting rows.

    A list of hits may report a variant for several analyses, so if `is_hit_list` the strongest
    row is retained unless the signs differ.
    """
    _sort_variants(variants)
    keys, traits = variants["variant_key"], variants.get_trait_codes()
    equals_previous = np.append(
        arr=False, values=(keys[1:] == keys[:-1]) & (traits[1:] == traits[:-1])
    )
    row_indices = np.flatnonzero(equals_previous | np.roll(equals_previous, -1))
    if not len(row_indices):
        return
    duplicates = pd.DataFrame(
        {name: variants[name][row_indices] for name in _TIE_BREAK_COLUMNS}, index=row_indices
    )
    duplicates = duplicates.assign(
        group=np.cumsum(~equals_previous[row_indices]), negative_abs_z=-duplicates["z"].abs()
    ).sort_values(["group", "negative_abs_z", *_TIE_BREAK_COLUMNS])
    z, groups = duplicates["z"], duplicates["group"]
    if is_hit_list:
        signed_z = z.mask(variants["z_source"][duplicates.index] == ZSource.UNSIGNED_P)
        is_consistent = ~(signed_z * signed_z.groupby(groups).transform("first") < 0).to_numpy()
    else:
        is_consistent = np.isclose(
            z,
            z.groupby(groups).transform("first"),
            rtol=thresholds.DUPLICATE_Z_RELATIVE_TOLERANCE,
            atol=thresholds.DUPLICATE_Z_ABSOLUTE_TOLERANCE,
        )
    has_conflict = groups.isin(groups[~is_consistent])
    is_redundant, is_conflicting = np.zeros((2, len(variants)), bool)
    is_redundant[duplicates.index[groups.duplicated() & ~has_conflict]] = True
    is_conflicting[duplicates.index[has_conflict]] = True
    log.exclude_rows(variants, {ExclusionReason.DUPLICATE: is_redundant}, record_hits=False)
    log.exclude_rows(
        variants, {ExclusionReason.CONFLICTING_DUPLICATES: is_conflicting[~is_redundant]}
    )


def _sort_variants(variants: VariantColumns) -> None:
    """Sort by chromosome, molecular trait and variant key."""
    keys = variants["variant_key"]
    if "trait" in variants:
        variants.select_rows(np.lexsort((keys, variants.get_trait_codes(), variants["chrom"])))
    elif (keys[1:] < keys[:-1]).any():
        variants.select_rows(np.argsort(keys, kind="stable"))
