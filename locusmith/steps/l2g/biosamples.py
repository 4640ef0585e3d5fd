"""Enrichment of a trait's fine-mapped variants in each biosample's ABC enhancers."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from locusmith.reference.coordinates import find_overlaps
from locusmith.steps.l2g.nominations import MIN_POSTERIOR
from locusmith.store.tables.l2g import BIOSAMPLES

_ENRICHMENT_ALPHA = 0.001  # heuristic; Bonferroni-corrected for the number of biosamples
_MIN_P_VALUE = 1e-300  # keeps -log10 p finite


def compute_biosample_enrichment(credible_sets: pd.DataFrame, links: pd.DataFrame) -> pd.DataFrame:
    """Return BIOSAMPLES: a binomial test for each study, trait and biosample.

    `credible_sets` has a `trait` column; only the ABC rows of `links` are used. The null
    probability is the fraction of bases that the biosample's enhancers cover. If there is only
    one biosample, the user chose it, so it is marked `used` regardless of its p-value.
    """
    enhancers = links[links["source"] == "abc"].drop_duplicates(["tissue", "chrom", "start", "end"])
    extent = enhancers.groupby("chrom").agg({"start": "min", "end": "max"}).reset_index()
    enhancer_bp = (enhancers["end"] - enhancers["start"] + 1).groupby(enhancers["tissue"]).sum()
    total_bp = (extent["end"] - extent["start"] + 1).sum()
    coverage = (enhancer_bp / total_bp).clip(upper=1).rename("coverage")
    keys = ["study_id", "trait"]
    variants = credible_sets[credible_sets["in_95"] & (credible_sets["posterior"] > MIN_POSTERIOR)]
    variants = variants.drop_duplicates([*keys, "variant_id"])
    variants = variants.iloc[find_overlaps(extent, variants)[1]]
    if variants.empty:  # includes the case of no ABC links
        return BIOSAMPLES.build_frame([])
    enhancer_indices, variant_indices = find_overlaps(enhancers, variants)
    matches = variants.iloc[variant_indices].assign(
        tissue=enhancers["tissue"].array[enhancer_indices]
    )
    counts = matches.groupby([*keys, "tissue"])["variant_id"].nunique().rename("n_in_enhancers")
    tests = variants.groupby(keys).size().reset_index(name="n_variants")
    tests = tests.merge(coverage.reset_index(), how="cross").join(counts, [*keys, "tissue"])
    observed = tests["n_in_enhancers"].fillna(0).astype(int)
    p_values = bdtrc(observed - 1, tests["n_variants"], tests["coverage"])
    return tests.assign(
        n_in_enhancers=observed,
        enrichment=observed / tests["n_variants"] / tests["coverage"],
        neg_log10_p=np.log10(1 / p_values.clip(_MIN_P_VALUE)),
        used=(p_values * len(coverage) < _ENRICHMENT_ALPHA) | (len(coverage) == 1),
    )
