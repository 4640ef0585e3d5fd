"""Statistical properties of simulated data, and recovery of its ground truth by the pipeline."""

import numpy as np
import pandas as pd
import pytest

from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.settings.simulate import SimulationSettings
from locusmith.simulate.association import simulate_z
from locusmith.simulate.dataset import SimulatedDataset
from locusmith.simulate.files import write_dataset
from locusmith.simulate.haplotypes import simulate_segment
from locusmith_orchestrator import run


def test_seed_determines_dataset():
    def simulate_gwas(seed):
        dataset = SimulatedDataset(
            SimulationSettings(seed=seed, chromosomes=1, megabases=1, loci=1)
        )
        return dataset.simulate_gwas(dataset.traits[0], 0)

    assert simulate_gwas(1).equals(simulate_gwas(1))
    assert not simulate_gwas(1).equals(simulate_gwas(2))


def test_segment_has_decaying_ld_and_panel_sampling_error():
    segment = simulate_segment(np.random.default_rng(0), 400, 2000, 500)
    cohort, panel = (x @ x.T for x in map(standardise, (segment.cohort, segment.panel)))
    gap = np.abs(segment.positions[:, None] - segment.positions)
    is_near, is_far = (gap > 0) & (gap < 10_000), gap > 500_000
    assert np.mean(cohort[is_near] ** 2) > 10 * np.mean(cohort[is_far] ** 2)
    assert 0.7 < np.std((cohort - panel)[is_far]) / np.sqrt(1 / 500 + 1 / 2000) < 1.3


def test_simulate_z_has_ld_as_null_covariance():
    rng = np.random.default_rng(0)
    ld = GenotypeLD(standardise(simulate_segment(rng, 50, 500, 20).cohort))
    draws = np.array([simulate_z(rng, ld, np.zeros(50)) for _ in range(4000)])
    np.testing.assert_allclose(np.cov(draws.T), ld.genotypes @ ld.genotypes.T, atol=0.1)


def test_run_recovers_causal_variants_and_genes(dataset_directory, store):
    truth = pd.read_table(dataset_directory / "truth.tsv")
    strongest = truth.loc[truth["z"].abs().groupby(truth["gene_id"]).idxmax()]
    sets = store.table("credible_sets", studies=["simulated_trait_1"]).query("in_95")
    assert strongest["variant_id"].isin(sets["variant_id"]).mean() >= 0.75
    top = store.table("gene_scores").query("rank == 1")
    assert strongest["gene_id"].isin(top["gene_id"]).mean() >= 0.75


@pytest.mark.parametrize(
    ("mechanism", "column"),
    [
        ("has_eqtl", "eqtl_h4"),
        ("has_eqtl", "twas_neg_log10_p"),
        ("has_sqtl", "sqtl_h4"),
        ("has_pqtl", "pqtl_h4"),
        ("is_missense", "coding_pip"),
        ("is_missense", "polyphen_max"),
    ],
)
def test_mechanism_appears_in_causal_gene_evidence(dataset_directory, store, mechanism, column):
    genes = pd.read_table(dataset_directory / "truth.tsv").query(mechanism)["gene_id"]
    best = store.table("gene_scores").groupby("gene_id")[column].max()
    assert best[genes].min() > 0.5


def test_each_link_source_supports_causal_gene(dataset_directory, store):
    truth = pd.read_table(dataset_directory / "truth.tsv")
    causal_evidence = store.table("gene_evidence").merge(truth, on=["gene_id", "variant_id"])
    assert {"abc_max", "hic_jung_max", "fantom5_max"} <= set(causal_evidence["evidence"])


@pytest.mark.parametrize("overrides", [{"loci": 0}, {"loci": 1, "tissues": 0}, {"genes_per_mb": 1}])
def test_run_accepts_minimal_dataset(overrides, tmp_path):
    settings = SimulationSettings(**{"chromosomes": 1, "megabases": 6, "loci": 1} | overrides)
    write_dataset(settings, tmp_path / "dataset")
    store = run(config=tmp_path / "dataset/studies.yaml", out=tmp_path / "store")
    assert len(store.table("gene_scores")) >= settings.loci
