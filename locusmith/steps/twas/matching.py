"""Matches TWAS weights to the variants of a study."""

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Ints
from locusmith.genome.variants import compute_variant_keys
from locusmith.reference.panel import Panel
from locusmith.steps.twas.thresholds import CODING_R2, CODING_WINDOW_BP
from locusmith.store.keys import RESULT_KEY
from locusmith.store.schema import FrameSchema
from locusmith.store.tables.twas import WEIGHTS

MATCHED_WEIGHTS = FrameSchema(
    "matched weights",
    required=(
        *WEIGHTS.schema.names,
        "z",  # the study's, for the weight's effect allele; NaN if unmatched
        "sign",  # -1 if the study's effect allele is the weight's other allele, else 1
        "panel_row",
        "excluded",
    ),
    optional=(RESULT_KEY,),
)


def mask_coding_proxies(variants: pd.DataFrame, coding_keys: Ints, panel: Panel | None) -> Bools:
    """Return a mask of the `variants` that are in `coding_keys` or in LD with one that is.

    `variants` has a default index. `panel` is required if any coding variant has a `panel_row`.
    """
    mask = variants["variant_key"].isin(coding_keys).to_numpy(copy=True)
    in_panel = variants[variants["panel_row"] >= 0]
    coding = in_panel[mask[in_panel.index]]
    for index, chrom, position in zip(coding.index, coding["chrom"], coding["pos"], strict=True):
        assert panel
        in_window = (in_panel["pos"] - position).abs() <= CODING_WINDOW_BP
        neighbours = in_panel[in_window & (in_panel["chrom"] == chrom)]
        ld = panel.load_ld(chrom, neighbours["panel_row"].to_numpy())
        r = ld.between(np.flatnonzero(neighbours.index == index), slice(None))[0]
        mask[neighbours.index[r**2 > CODING_R2]] = True
    return mask


def match_weights(
    weights: pd.DataFrame, variants: pd.DataFrame, *, by_position: bool
) -> pd.DataFrame:
    """Return a MATCHED_WEIGHTS frame for the models that overlap the span of `variants`.

    `weights` are WEIGHTS rows. `variants` are VARIANTS rows with an `excluded` column, and include
    the study's first and last variant on each chromosome. Variants are matched by position and
    alleles if `by_position`, and then by rsID and alleles, which is independent of the build.
    """
    key_pairs = [(_build_rsid_keys(weights), _build_rsid_keys(variants))]
    if by_position:
        key_pairs.insert(0, (pd.Series(compute_variant_keys(weights)), variants["variant_key"]))
    variant_index = pd.Series(np.nan, weights.index)
    for weight_keys, study_keys in key_pairs:
        lookup = pd.Series(variants.index, pd.Index(study_keys))
        lookup = lookup[lookup.index.notna() & ~lookup.index.duplicated(keep=False)]
        variant_index = variant_index.fillna(lookup.reindex(weight_keys).set_axis(weights.index))
    matches = variants.reindex(variant_index).set_index(weights.index)
    sign = np.where(matches["effect_allele"] == weights["effect_allele"], 1, -1)
    spans = variants.groupby("chrom")["pos"].agg(start="min", end="max")
    spans = spans.reindex(weights["chrom"]).set_index(weights.index)
    in_span = variant_index.notna() | weights["pos"].between(spans["start"], spans["end"])
    matched = weights.assign(
        chrom=matches["chrom"].fillna(weights["chrom"]),
        z=matches["z"] * sign,
        sign=sign,
        panel_row=matches["panel_row"],
        excluded=matches["excluded"].eq(other=True),
    )
    return MATCHED_WEIGHTS.validate(matched[in_span.groupby(weights["model"]).transform("any")])


def _build_rsid_keys(variants: pd.DataFrame) -> pd.Series:
    """Return the rsID and the sorted alleles of each variant, as one string."""
    effect, other = variants["effect_allele"], variants["other_allele"]
    alleles = (effect + " " + other).where(effect < other, other + " " + effect)
    return variants["rsid"] + " " + alleles
