"""Classification of a study as full summary statistics, a truncated file or a list of top hits."""

import numpy as np

from locusmith.array_types import Bools
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import VariantColumns
from locusmith.settings.study import Content


def is_selected_by_p(variants: VariantColumns) -> bool:
    """Return whether the distribution of z indicates that rows were filtered by p-value."""
    return _is_truncated(variants) or (
        len(variants) <= thresholds.MAX_HIT_LIST_ROWS
        and (np.abs(variants["z"]) > thresholds.SUGGESTIVE_Z).mean()
        > thresholds.MIN_HIT_LIST_SUGGESTIVE_FRACTION
    )


def classify_content(variants: VariantColumns, is_unsigned: Bools) -> Content:
    """Classify `variants` by density: top hits are isolated, whereas a full locus is dense.

    `is_unsigned` marks rows with no direction of effect. A truncated file of mostly such rows
    can only be used as top hits.
    """
    has_position = variants.has_position()
    # Another trait's hits, looked up in this one, are sparse although not selected by p.
    may_be_sparse = (
        thresholds.MIN_ROWS_TO_INFER_CONTENT <= has_position.sum() <= thresholds.MAX_HIT_LIST_ROWS
        and has_position.mean() > thresholds.MIN_POSITIONED_FRACTION
    )
    if not (is_selected_by_p(variants) or (may_be_sparse and _has_significant_row(variants))):
        return Content.FULL
    if _is_sparse(variants, has_position):
        return Content.TOP_HITS
    if not _is_truncated(variants):
        return Content.FULL
    is_mostly_unsigned = is_unsigned.mean() > thresholds.MIN_HIT_LIST_UNSIGNED_FRACTION
    return Content.TOP_HITS if is_mostly_unsigned else Content.TRUNCATED


def _is_sparse(variants: VariantColumns, has_position: Bools) -> bool:
    trait_codes = variants.get_trait_codes()[has_position].astype(np.int64)
    groups = trait_codes << 5 | variants["chrom"][has_position]
    sites = np.unique(groups << 32 | variants["pos"][has_position])
    window_counts = np.searchsorted(sites, sites + thresholds.HIT_NEIGHBOUR_WINDOW_BP, "right")
    window_counts -= np.searchsorted(sites, sites - thresholds.HIT_NEIGHBOUR_WINDOW_BP)
    return not len(sites) or bool(
        np.median(window_counts) - 1 <= thresholds.MAX_HIT_NEIGHBOUR_COUNT
    )


def _has_significant_row(variants: VariantColumns) -> bool:
    return bool(np.abs(variants["z"]).max() > thresholds.SIGNIFICANT_Z)


def _is_truncated(variants: VariantColumns) -> bool:
    z = variants["z"]
    # A few rows may all be far from 0 by chance, but then none is significant.
    if len(z) < thresholds.MIN_ROWS_TO_INFER_CONTENT and not _has_significant_row(variants):
        return False
    null_count = np.count_nonzero((z > -thresholds.NULL_Z) & (z < thresholds.NULL_Z))
    return bool(null_count < thresholds.MAX_TRUNCATED_NULL_FRACTION * len(z))
