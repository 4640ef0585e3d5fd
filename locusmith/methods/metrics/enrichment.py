"""Enrichment tests of prioritised genes, for reference gene sets and for closest genes."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from locusmith.array_types import Bools, Floats, Ints

BOOTSTRAP_COUNT = 1024


@dataclass(frozen=True)
class FisherTest:
    """A 2x2 table with its odds ratio and 95% interval. The field names are output columns."""

    both: int
    prioritised_only: int
    known_only: int
    neither: int
    odds_ratio: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class ClosestGeneEnrichment:
    """Observed over expected closest-gene count. The field names are output columns."""

    signals: int
    observed: float
    expected: float
    enrichment: float
    se: float
    low: float
    high: float
    z: float  # the paper's normal approximation, assuming independent signals
    p_value: float  # exact, with one signal for each closest gene


def run_fisher_test(is_prioritised: Bools, is_reference: Bools) -> FisherTest:
    """Run Fisher's two-sided exact test on the (genes,) masks `is_prioritised` and `is_reference`.

    The odds ratio is the conditional estimate, and its interval is exact.
    """
    counts = np.bincount(2 * ~is_prioritised + ~is_reference, minlength=4)
    ratio = stats.contingency.odds_ratio(counts.reshape(2, 2))
    p_value = stats.fisher_exact(counts.reshape(2, 2)).pvalue
    a, b, c, d = counts.tolist()
    low, high = ratio.confidence_interval()
    return FisherTest(a, b, c, d, ratio.statistic, low, high, p_value)


def compute_closest_gene_enrichment(
    hit: Floats, null_probability: Floats, gene: Ints, rng: np.random.Generator
) -> ClosestGeneEnrichment:
    """Test whether the top-ranked gene is the closest more often than expected (Weeks et al. 2023).

    Signals with the same closest gene are dependent, so the bootstrap resamples them as a cluster
    and the exact test uses only the first.

    Args:
        hit: (signals,) whether the top-ranked gene is the closest; fractional for ties.
        null_probability: (signals,) probability of a hit under random ranking.
        gene: (signals,) index of the closest gene.
        rng: Generator for the bootstrap.
    """
    _, first, cluster = np.unique(gene, return_index=True, return_inverse=True)
    totals = np.column_stack([np.bincount(cluster, hit), np.bincount(cluster, null_probability)])
    # Sampling distinct totals by frequency is equivalent to sampling clusters, and faster.
    distinct_totals, counts = np.unique(totals, axis=0, return_counts=True)
    resampled_totals = (
        rng.multinomial(len(totals), counts / len(totals), BOOTSTRAP_COUNT) @ distinct_totals
    )
    # With no hits or one distinct total, all resamples are equal and the error is undefined.
    ratios = (
        resampled_totals[:, 0]
        / resampled_totals[:, 1]
        * (1 if hit.any() and len(distinct_totals) > 1 else np.nan)
    )
    low, high = np.quantile(ratios, [0.025, 0.975])
    observed, expected, variance = map(
        float, (hit.sum(), null_probability.sum(), null_probability @ (1 - null_probability))
    )
    z = (observed - expected) / np.sqrt(variance) if variance else np.nan
    p_value = compute_poisson_binomial_tail(int(hit[first].sum() + 1e-9), null_probability[first])
    return ClosestGeneEnrichment(
        len(hit), observed, expected, observed / expected, ratios.std(ddof=1), low, high, z, p_value
    )


def compute_poisson_binomial_tail(count: int, probabilities: Floats) -> float:
    """Return the exact P(at least `count` successes) in independent trials of `probabilities`."""
    density = np.ones(1)
    for probability, trials in zip(*np.unique(probabilities, return_counts=True), strict=True):
        binomial_pmf = stats.binom.pmf(np.arange(trials + 1), trials, probability)
        density = np.trim_zeros(np.convolve(density, np.trim_zeros(binomial_pmf, "b")), "b")
    return min(float(density[count:].sum()), 1)
