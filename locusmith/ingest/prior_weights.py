"""Imports a file of per-variant prior weights."""

from pathlib import Path

import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.studies.prior_weights import read_prior_weights
from locusmith.genome.variants import (
    MAX_POSITION,
    compute_variant_keys,
    decode_chromosomes,
    encode_chromosomes,
)
from locusmith.store.schema import Tables
from locusmith.store.tables.finemap import PRIOR_WEIGHTS

# Heuristic: a smaller overlap between the file and the panel indicates different builds.
_MIN_PANEL_OVERLAP_FRACTION = 0.01


def ingest_prior_weights(path: Path, panel_variants: pd.DataFrame) -> Tables:
    """Return PRIOR_WEIGHTS for the file at `path`, resolving rsIDs with `panel_variants`.

    Raise InputError if few of its variants are in the panel, or a variant has conflicting weights.
    """
    weights = read_prior_weights(path)
    row_count = len(weights)
    if "rsid" in weights:
        weights = weights.assign(rsid=weights["rsid"].str.lower()).merge(panel_variants, on="rsid")
    else:
        weights = weights[weights["pos"].between(1, MAX_POSITION)]
        weights = weights.assign(
            chrom=decode_chromosomes(encode_chromosomes(weights["chrom"])),
            effect_allele=weights["effect_allele"].str.upper(),
            other_allele=weights["other_allele"].str.upper(),
        )
        weights = weights.assign(variant_key=compute_variant_keys(weights)).dropna()
    matched_count = int(weights["variant_key"].isin(panel_variants["variant_key"]).sum())
    if matched_count <= _MIN_PANEL_OVERLAP_FRACTION * min(row_count, len(panel_variants)):
        raise InputError(
            f"{path}: only {matched_count:,} of its {row_count:,} variants are in the panel. "
            "Check that both are on the same build."
        )
    weights = weights.drop_duplicates(["variant_key", "prior_weight"])
    if len(conflicts := weights[weights["variant_key"].duplicated()]):
        chrom, position = conflicts["chrom"].iloc[0], conflicts["pos"].iloc[0]
        raise InputError(
            f"{path}: the variant at {chrom}:{position:.0f} has two different weights. Remove one."
        )
    return {PRIOR_WEIGHTS: weights.sort_values("variant_key")}
