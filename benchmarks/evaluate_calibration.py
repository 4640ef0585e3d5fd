"""Bias, interval coverage and type 1 error of `evaluate`'s statistics, in simulation.

python -m benchmarks.evaluate_calibration [REPLICATES]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchmarks.support.polygenic import Genome, N
from locusmith.methods.heritability import ldsc
from locusmith.methods.heritability.meta_analysis import pool_random_effects
from locusmith.methods.metrics.classification import compute_reclassification
from locusmith.methods.metrics.enrichment import compute_closest_gene_enrichment, run_fisher_test
from locusmith.simulate.haplotypes import SEGMENT_LENGTH_BP

RG = 0.5
ENRICHMENT = 3  # variants near the prioritised genes have this much more variance than others
_H2_PER_MEGABASE = 2.5e-4
_SAMPLE_OVERLAP = 0.4


def simulate_regressions(
    genome: Genome, replicates: int, rng
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Return estimates with their true values, and by test the p-values under the null."""
    megabases = len(genome.roots)
    is_near_gene = genome.mask_near_sites(
        rng.uniform(0, megabases * SEGMENT_LENGTH_BP, megabases // 2), 100_000
    )
    stratified, sizes = genome.build_regressors(is_near_gene)
    unstratified = ldsc.Regressors(
        stratified.scores[:, :1], stratified.weight_scores, stratified.edges
    )
    h2, n = _H2_PER_MEGABASE * megabases, np.full((2, genome.size), float(N))
    enriched_variance = (1 + ENRICHMENT * is_near_gene) / np.sum(1 + ENRICHMENT * is_near_gene) * h2
    tau = enriched_variance.max() - enriched_variance.min()
    estimates, null_records = [], []
    for _ in range(replicates):
        uniform_effects = genome.simulate_effects(rng, h2 / genome.size, rg=(RG, 0))
        effects = np.vstack(
            [
                uniform_effects,
                genome.simulate_effects(rng, enriched_variance),
                np.zeros(genome.size),
            ]
        )
        z = genome.simulate_z_scores(rng, effects, _SAMPLE_OVERLAP)
        fits = [ldsc.fit_heritability(values, n[0], unstratified) for values in z]
        related, unrelated = (
            ldsc.fit_genetic_covariance(z[[0, index]], n, (fits[0], fits[index]), unstratified)
            for index in (1, 2)
        )
        null_fit, enriched = (ldsc.fit_heritability(z[index], n[0], stratified) for index in (0, 3))
        results = {
            "h2": (fits[0].tau[:, 0] * sizes[0], h2),
            "tau": (enriched.tau[:, 1], tau),
            "normalised tau": (
                ldsc.compute_normalised_tau(enriched, sizes),
                tau / (h2 / genome.size),
            ),
            "rg": (ldsc.compute_genetic_correlation(related, fits[0], fits[1]), RG),
            "cross-trait intercept": (related.intercept, _SAMPLE_OVERLAP),
        }
        estimates += [
            (quantity, truth, jackknife[0], ldsc.compute_jackknife_se(jackknife))
            for quantity, (jackknife, truth) in results.items()
        ]
        null_tau = ldsc.compute_normalised_tau(null_fit, sizes)
        null_records.append(
            {
                "h2": ldsc.compute_p_value(fits[4].tau[:, 0]),
                "tau": ldsc.compute_p_value(null_fit.tau[:, 1]),
                "rg": 2 * min(ldsc.compute_p_value(sign * unrelated.tau[:, 0]) for sign in (1, -1)),
                "value": null_tau[0],
                "se": ldsc.compute_jackknife_se(null_tau),
            }
        )
    null = pd.DataFrame(null_records)
    traits = null[["value", "se"]].dropna().to_numpy()
    pooled = np.array(
        [
            pool_random_effects(*traits[index : index + 5].T)
            for index in range(0, len(traits) - 4, 5)
        ]
    )
    p_values = {name: null[name].to_numpy() for name in ("h2", "tau", "rg")}
    p_values["tau over 5 traits"] = ndtr(-pooled[:, 0] / pooled[:, 1])
    return pd.DataFrame(estimates, columns=["quantity", "truth", "value", "se"]), p_values


def summarise_estimates(estimates: pd.DataFrame) -> pd.DataFrame:
    covered = (estimates["value"] - estimates["truth"]).abs() < 1.96 * estimates["se"]
    return (
        estimates.assign(covered=covered)
        .groupby("quantity", sort=False)
        .agg(
            truth=("truth", "first"),
            mean=("value", "mean"),
            sd=("value", "std"),
            mean_se=("se", "mean"),
            coverage=("covered", "mean"),
        )
    )


def simulate_null_gene_tests(replicates: int, rng) -> dict[str, np.ndarray]:
    """Return p-values of random scores at 150 loci of 2 to 20 genes and 1 to 6 signals."""
    sizes, repeats = rng.integers(2, 21, 150), rng.choice([1, 1, 2, 6], 150)
    locus = np.repeat(np.arange(150), repeats)
    # The rows of each signal are its locus's genes, of which the first is closest and causal.
    gene = np.concatenate([np.arange(sizes[index]) + 100 * index for index in locus])
    signal, label = np.repeat(np.arange(len(locus)), sizes[locus]), gene % 100 == 0
    rows = []
    for _ in range(replicates):
        scores = np.exp(2 * rng.standard_normal((2, 15_000)))[:, gene]
        old, new = (values / np.bincount(signal, values)[signal] for values in scores)
        best = np.maximum.reduceat(new, np.flatnonzero(label)) == new[label]
        closest = compute_closest_gene_enrichment(best.astype(float), 1 / sizes[locus], locus, rng)
        rows.append(
            {
                "closest gene": closest.p_value,
                "closest gene, by the paper's z": ndtr(-closest.z),
                "Fisher": run_fisher_test(rng.random(2000) < 0.1, rng.random(2000) < 0.1).p_value,
                "NRI": compute_reclassification(label, old > 0.5, new > 0.5, locus[signal]).p_value,
                "continuous NRI": compute_reclassification(label, old, new, locus[signal]).p_value,
            }
        )
    return {name: column.to_numpy() for name, column in pd.DataFrame(rows).items()}


def main(replicates: int = 1000) -> None:
    rng = np.random.default_rng(0)
    estimates, p_values = simulate_regressions(Genome(400, 100), replicates, rng)
    print(summarise_estimates(estimates).to_string(float_format="{:.3g}".format))
    for name, values in (p_values | simulate_null_gene_tests(replicates, rng)).items():
        print(f"{name}: {np.mean(values < 0.05):.1%} of {len(values)} null tests have p < 0.05")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
