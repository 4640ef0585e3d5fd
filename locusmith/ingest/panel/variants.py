"""Validation and sorting of a panel's variants. Every row is used or counted as excluded."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.genome.variants import (
    MAX_POSITION,
    compute_variant_keys,
    parse_rs_numbers,
    trim_alleles,
)
from locusmith.ingest.exclusions import ExclusionReason

_ALLELES = ["effect_allele", "other_allele"]
# Heuristic: two rows whose frequencies differ by more than this are distinct variants.
_DUPLICATE_EAF_TOLERANCE = 0.01


def filter_valid_variants(
    variants: pd.DataFrame, exclusion_counts: Counter[ExclusionReason]
) -> pd.DataFrame:
    """Return the valid `variants`, with trimmed alleles and keys; update `exclusion_counts`."""
    has_position = variants["pos"].between(1, MAX_POSITION).to_numpy()
    variants = variants.assign(
        pos=variants["pos"].where(has_position, 1).astype(np.int32),
        **{
            allele: pc.ascii_upper(pa.array(variants[allele])).to_pandas().array
            for allele in _ALLELES
        },
    )
    lengths = (pc.binary_length(pa.array(variants[allele])) for allele in _ALLELES)
    needs_trimming = np.asarray(pc.min_element_wise(*lengths, skip_nulls=False)) > 1
    if needs_trimming.any():
        trimmed = map(
            trim_alleles,
            *(variants.loc[needs_trimming, name].tolist() for name in _ALLELES),
            strict=True,
        )
        shifts, *alleles = zip(*trimmed, strict=True)
        variants.loc[needs_trimming, "pos"] += np.array(shifts, np.int32)
        for name, values in zip(_ALLELES, alleles, strict=True):
            variants.loc[needs_trimming, name] = np.array(values, object)
    # Alleles are few, so each distinct one is checked and hashed once.
    encoded = variants[["chrom", "pos"]]
    is_sequence = (variants["effect_allele"] != variants["other_allele"]).to_numpy()
    for allele in _ALLELES:
        codes, distinct = pd.factorize(variants[allele])
        encoded[allele] = pd.Categorical.from_codes(codes, distinct)
        is_sequence = is_sequence & np.append(distinct.str.fullmatch("[ACGT]+"), False)[codes]
    exclusion_counts[ExclusionReason.NO_POSITION] += int((~has_position).sum())
    exclusion_counts[ExclusionReason.NON_ACGT_ALLELES] += int((has_position & ~is_sequence).sum())
    return variants.assign(variant_key=compute_variant_keys(encoded))[has_position & is_sequence]


def sort_and_deduplicate(
    variants: pd.DataFrame, exclusion_counts: Counter[ExclusionReason]
) -> pd.DataFrame:
    """Sort and deduplicate `variants` by key, assign `panel_row`, and update `exclusion_counts`.

    Keys ignore allele order, so T>TG and TG>T at one position have the same key. Their LD could be
    confused, so both are excluded.
    """
    if not variants["variant_key"].is_monotonic_increasing:
        variants = variants.sort_values("variant_key", kind="stable")
    duplicate_indices = np.flatnonzero(np.diff(variants["variant_key"]) == 0) + 1
    if len(duplicate_indices):
        later, earlier = (
            variants.iloc[indices].reset_index()
            for indices in (duplicate_indices, duplicate_indices - 1)
        )
        eaf = later["eaf"].where(
            later["effect_allele"] == earlier["effect_allele"], 1 - later["eaf"]
        )
        conflicting_keys = later.loc[
            ~((eaf - earlier["eaf"]).abs() <= _DUPLICATE_EAF_TOLERANCE), "variant_key"
        ]
        is_conflicting = variants["variant_key"].isin(conflicting_keys).to_numpy()
        is_retained = ~is_conflicting
        is_retained[duplicate_indices] = False
        exclusion_counts[ExclusionReason.CONFLICTING_DUPLICATES] += int(is_conflicting.sum())
        exclusion_counts[ExclusionReason.DUPLICATE] += int((~is_retained & ~is_conflicting).sum())
        variants = variants[is_retained]
    return variants.assign(
        panel_row=np.arange(len(variants), dtype=np.int32),
        rs_number=parse_rs_numbers(variants["rsid"]),
    )


def describe_variants(variant_count: int, exclusion_counts: Counter[ExclusionReason]) -> str:
    """Return the panel's description: its variant count and its exclusions."""
    reasons = "; ".join(
        f"{reason.text}: {count:,}" for reason, count in (+exclusion_counts).items()
    )
    return f"{variant_count:,} variants" + (f" (excluded, {reasons})" if reasons else "")
