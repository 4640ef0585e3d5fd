"""From summary statistics to gene tests and scores."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.annotation.gtf import read_annotation
from locusmith.settings.simulate import SimulationSettings
from locusmith.simulate.files import write_dataset
from locusmith.steps.exports.magma import write_magma
from locusmith_orchestrator.api import run_pops
from locusmith_orchestrator.config.run_config import build_run_config
from locusmith_orchestrator.stages.pipeline import run_stages
from tests.support.genes import run_gene_test_stages

GWAS = "simulated_trait_1.tsv.gz"


def test_gene_window_follows_strand(dataset_directory, references, tmp_path):
    store = run_gene_test_stages(
        dataset_directory / GWAS, upstream=35_000, downstream=10_000, out=tmp_path, **references
    )
    gene_tests = store.table("gene_tests").set_index("gene_id")
    genes = read_annotation(references["genes"]).genes.set_index("gene_id")
    assert set(genes["strand"]) == {"+", "-"}
    variants = pd.read_table(dataset_directory / GWAS, dtype={"chromosome": str})
    for gene in genes.itertuples():
        before, after = (35_000, 10_000) if gene.strand == "+" else (10_000, 35_000)
        positions = variants.loc[variants["chromosome"] == gene.chrom, "base_pair_location"]
        count = positions.between(gene.start - before, gene.end + after).sum()
        assert gene_tests["n_variants"].get(gene.Index, 0) == count


def test_gene_ld_is_reused_for_identical_variants(
    dataset_directory, references, tmp_path, dispatched_jobs
):
    rows, out = pd.read_table(dataset_directory / GWAS), tmp_path / "store"
    rows.assign(beta=-rows["beta"]).to_csv(tmp_path / "negated.csv", index=False)
    rows[:-100].to_csv(tmp_path / "shorter.csv", index=False)
    for path in (dataset_directory / GWAS, tmp_path / "negated.csv", tmp_path / "shorter.csv"):
        store = run_gene_test_stages(path, out=out, **references)
    ld_study_ids = [study for rpc, study in dispatched_jobs if rpc == "GeneLdBatch"]
    assert ld_study_ids == ["simulated_trait_1", "simulated_trait_1", "shorter"]
    z = store.table("gene_tests").pivot(index="gene_id", columns="study_id", values="z")
    np.testing.assert_array_equal(z["negated"], z["simulated_trait_1"])


def test_gene_test_rejects_significance_filtered_study(dataset_directory, references, tmp_path):
    rows = pd.read_table(dataset_directory / GWAS).query("neg_log_10_p_value > 2")
    rows.to_csv(tmp_path / "filtered.csv", index=False)
    with pytest.raises(InputError, match="no gene tests"):
        run_gene_test_stages(tmp_path / "filtered.csv", out=tmp_path / "store", **references)


def test_run_skips_pops_with_too_few_chromosomes(store):
    assert "no_pops" in store.table("notes")["code"].tolist()
    assert store.table("pops").empty
    assert len(store.table("gene_scores"))


def test_pops_matches_magma_round_trip_and_recovers_simulated_sets(tmp_path):
    settings = SimulationSettings(
        chromosomes=4, megabases=12, genes_per_mb=20, variants_per_mb=200, panel_size=200,
        loci=12, tissues=0, features=40,
    )  # fmt: skip
    write_dataset(settings, directory := tmp_path / "dataset")
    inputs = {"genes": directory / "genes.gtf", "features": [directory / "gene_sets.gmt"]}
    options = inputs | {"ld": directory / "panel", "build": "GRCh38", "out": tmp_path / "direct"}
    direct_store = run_stages(
        build_run_config(directory / GWAS, (), None, options), ["gene_ld", "gene_test", "pops"]
    )
    write_magma(direct_store, "simulated_trait_1", tmp_path / "trait")
    imported_store = run_pops(tmp_path / "trait", out=tmp_path / "imported", **inputs)
    np.testing.assert_allclose(
        direct_store.table("pops")["score"], imported_store.table("pops")["score"], atol=1e-3
    )
    top_features = direct_store.table("pops_features").nlargest(3, "coefficient")["feature"]
    assert set(top_features) < {f"SIMULATED_SET_{number}" for number in range(1, 41, 8)}
