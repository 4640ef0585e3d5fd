"""Analyses of the store of a simulated dataset."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.evaluate.analyses.credible_sets import evaluate_credible_sets
from locusmith.evaluate.analyses.feature_groups import evaluate_feature_groups
from locusmith.evaluate.analyses.method_comparison import evaluate_agreement
from locusmith.settings.evaluate import (
    CandidateWindowSettings,
    FeatureGroupSettings,
    IdMappingSettings,
    PoolingSettings,
    ScoreSettings,
)
from locusmith.settings.simulate import SimulationSettings
from locusmith.simulate.files import write_dataset
from locusmith_orchestrator import run
from tests.support.cli import read_cli_table


def test_labels_and_accuracy_commands_recover_simulated_genes(store, dataset_directory, tmp_path):
    status_counts = read_cli_table(
        "evaluate",
        "labels",
        store.location,
        gold_standards=dataset_directory / "truth.tsv",
        out=tmp_path,
    )
    used_count = status_counts.set_index("fate").loc["used", "labels"]
    table = read_cli_table(
        "evaluate", "accuracy", tmp_path / "labelled.tsv", score="magma_z", out=tmp_path
    )
    assert (table["positives"] == used_count).all()
    assert table.set_index("method").loc["locusmith", "auc"] > 0.8
    assert {path.name for path in tmp_path.glob("*.png")} == {"label_counts.png", "accuracy.png"}


def test_evaluate_agreement_counts_calls_from_stored_scores(store):
    rows = store.table("gene_scores")
    table = evaluate_agreement([store.location], ScoreSettings(), CandidateWindowSettings()).table
    diagonal = table[table["method"] == table["other_method"]].set_index("method")["signals"]
    assert diagonal["locusmith"] == (rows["probability"] > 0.5).sum()
    assert (
        diagonal["clpp"]
        == rows.loc[rows["nominated_by"].str.contains("clpp"), "signal_id"].nunique()
    )


def test_evaluate_credible_sets_matches_pipeline_pics(
    store, dataset_directory, references, tmp_path
):
    pics_store = run(
        dataset_directory / "simulated_trait_1.tsv.gz", **references, method="pics", out=tmp_path
    )
    lead_table, pipeline_table = (
        evaluate_credible_sets(store.location, compared, IdMappingSettings()).tables[
            "set_agreement_by_signal"
        ]
        for compared in (None, pics_store.location)
    )
    same_lead = lead_table["lead_variant_id"].isin(pics_store.table("signals")["lead_variant_id"])
    assert same_lead.sum() >= 2
    pd.testing.assert_frame_equal(
        lead_table[same_lead],
        pipeline_table[pipeline_table["signal_id"].isin(lead_table["signal_id"][same_lead])],
        rtol=1e-3,
    )
    with pytest.raises(InputError, match="nothing to compare"):
        evaluate_credible_sets(pics_store.location, None, IdMappingSettings())


def test_evaluate_feature_groups_reproduces_pops_fits(store, tmp_path):
    simulation_directory, rng = tmp_path / "dataset", np.random.default_rng(0)
    shape = {"chromosomes": 4, "megabases": 9, "genes_per_mb": 12, "variants_per_mb": 100}
    write_dataset(
        SimulationSettings(**shape, loci=8, tissues=0, features=40, panel_size=100),
        simulation_directory,
    )
    gwas = {
        "ld": simulation_directory / "panel",
        "genes": simulation_directory / "genes.gtf",
        "build": "GRCh38",
    }
    first_store = run(
        simulation_directory / "simulated_trait_1.tsv.gz",
        **gwas,
        features=simulation_directory / "gene_sets.gmt",
        out=tmp_path / "store",
    )
    single_source_scores = first_store.table("pops")
    marker = first_store.table("gene_tests").assign(
        marker=lambda t: t["z"] + rng.normal(size=len(t))
    )
    marker[["gene_id", "marker"]].to_csv(tmp_path / "marker.csv", index=False)
    sources = [simulation_directory / "gene_sets.gmt", tmp_path / "marker.csv"]
    run(
        simulation_directory / "simulated_trait_1.tsv.gz",
        **gwas,
        features=sources,
        out=tmp_path / "store",
    )

    def refit_groups(location, *groups):
        return evaluate_feature_groups(
            location,
            FeatureGroupSettings(groups),
            ScoreSettings(),
            CandidateWindowSettings(),
            PoolingSettings(),
        )

    result = refit_groups(tmp_path / "store", "gene_sets", "marker", "both=gene_sets,marker")
    scores = result.tables["feature_group_scores"].pivot(
        index="gene_id", columns="method", values="score"
    )
    np.testing.assert_allclose(
        scores["gene_sets"][single_source_scores["gene_id"]],
        single_source_scores["score"],
        atol=1e-6,
    )
    np.testing.assert_allclose(scores["both"], scores["all features"], atol=1e-6)
    r = result.table.set_index("method")["r_with_gene_z"]
    assert r["marker"] > r["gene_sets"] + 0.2
    with pytest.raises(InputError, match="has no source 'ppi'"):
        refit_groups(tmp_path / "store", "ppi")
    with pytest.raises(InputError, match="has no PoPS"):
        refit_groups(store.location)
