"""`evaluate closest-gene`: how often a method's top gene is the gene closest to the signal.

The test is valid only for scores that were computed without data from the locus, such as PoPS.
"""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from locusmith.errors import InputError
from locusmith.evaluate import plots
from locusmith.evaluate.candidates import POPS, CandidateGenes, Location, load_candidates
from locusmith.evaluate.result import Evaluation
from locusmith.methods.metrics.enrichment import compute_closest_gene_enrichment
from locusmith.settings.evaluate import CandidateWindowSettings, PoolingSettings, ScoreSettings

POOLED_TRAIT = "all traits"  # the `trait` of a row that pools traits


def evaluate_closest_gene(
    locations: Sequence[Location],
    scores: ScoreSettings,
    locus: CandidateWindowSettings,
    pooling: PoolingSettings,
    seed: int = 0,
) -> Evaluation:
    """Test PoPS and `scores` for closest-gene enrichment in the stores or tables `locations`."""
    candidates = load_candidates(locations, scores, [POPS], locus.window)
    if not candidates.scores:
        raise InputError(f"{candidates.name} has no PoPS. Pass --score.")
    table = build_closest_gene_table(candidates, pooling, seed)
    return Evaluation({"closest_gene": table}, plot_closest_gene_table(table), candidates.notes)


def build_closest_gene_table(
    candidates: CandidateGenes, pooling: PoolingSettings, seed: int
) -> pd.DataFrame:
    """Return one enrichment test per trait and method, preceded by the pooled tests."""
    candidates.require_column("dist_body", "which identifies the closest gene")
    pairs = candidates.pairs[candidates.pairs["in_window"]]
    pairs = pairs.assign(
        is_closest=pairs["dist_body"] == pairs.groupby("signal")["dist_body"].transform("min")
    )
    pooled_traits = None
    if pooling.independent:
        pooled_traits = candidates.matcher.read_independent_traits(pooling.independent)
    records = []
    for method, values in candidates.scores.items():
        signals = _summarise_signals(pairs.assign(value=values).dropna(subset="value"))
        signals_by_trait = {str(trait): group for trait, group in signals.groupby("trait")}
        pooled = signals if pooled_traits is None else signals[signals["trait"].isin(pooled_traits)]
        if len(signals_by_trait) > 1 and len(pooled):
            signals_by_trait = {POOLED_TRAIT: pooled} | signals_by_trait
        for trait, trait_signals in signals_by_trait.items():
            result = compute_closest_gene_enrichment(
                trait_signals["observed"].to_numpy(),
                trait_signals["expected"].to_numpy(),
                pd.factorize(trait_signals["gene_id"])[0],
                np.random.default_rng(seed),
            )
            records.append({"trait": trait, "method": method, **asdict(result)})
    if not records:
        raise InputError(f"No score covers the closest gene of any signal of {candidates.name}.")
    return pd.DataFrame(records).sort_values(
        "trait", key=lambda traits: traits.mask(traits == POOLED_TRAIT, ""), kind="stable"
    )


def plot_closest_gene_table(table: pd.DataFrame) -> Figure:
    return plots.plot_forest(table, "trait", "enrichment", "Closest genes, observed / expected", 1)


def _summarise_signals(pairs: pd.DataFrame) -> pd.DataFrame:
    """Return one row per signal whose closest gene is in `pairs`.

    `observed` is the fraction of its top-scoring genes that are closest, and `expected` is the
    fraction of all of its genes.
    """
    top_pairs = pairs[pairs["value"] == pairs.groupby("signal")["value"].transform("max")]
    signals = pairs[pairs["is_closest"]].groupby("signal")[["trait", "gene_id"]].min()
    return signals.assign(
        observed=top_pairs.groupby("signal")["is_closest"].mean().reindex(signals.index),
        expected=pairs.groupby("signal")["is_closest"].mean().reindex(signals.index),
    )
