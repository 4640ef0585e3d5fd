"""QTL genes that are named by symbol or probe reach gene scores."""

import numpy as np
import pandas as pd
import pytest

from locusmith_orchestrator.api import run_studies
from locusmith_orchestrator.harmonising import harmonise_file
from locusmith_orchestrator.stages.names import StageName
from tests.support.signals import (
    GENE,
    make_lbf_table,
    make_peak_log_bf,
    run_through_stage,
    write_coding_gene_gtf,
    write_input_table,
)
from tests.support.studies import simulate_variants


def score_genes(directory, qtl=(), **options):
    """Score the one gene of a GTF for a GWAS signal in it, and return the store."""
    gwas = write_input_table(directory, "gwas", make_lbf_table(make_peak_log_bf(10), trait="t"))
    options |= {"genes": write_coding_gene_gtf(directory, 1000, 1200), "build": "GRCh38"}
    stages = [StageName.FINEMAP, StageName.COLOC, StageName.L2G]
    return run_studies(gwas, qtl, None, options | {"out": directory / "store"}, stages)


def write_qtl(directory, trait):
    return write_input_table(directory, "qtl", make_lbf_table(make_peak_log_bf(10), trait=trait))


@pytest.mark.parametrize(("trait", "options"), [("one", {}), ("probe_1", {"qtl_gene": "ONE"})])
def test_symbol_is_mapped_to_its_gene(trait, options, tmp_path):
    store = score_genes(tmp_path, write_qtl(tmp_path, trait), **options)
    assert store.table("colocalisations")["gene_id"].item() == GENE
    assert store.table("gene_scores")["eqtl_h4"].item() > 0.99


def test_probe_is_not_loaded_until_gene_ids_maps_it(tmp_path):
    qtl = write_qtl(tmp_path, "probe_1")
    store = score_genes(tmp_path, qtl)
    assert np.isnan(store.table("gene_scores")["eqtl_h4"].item())
    assert "such as probe_1" in store.table("notes").query("code == 'genes_mapped'")["text"].item()
    aliases = write_input_table(tmp_path, "probes", {"gene": [GENE], "probe": "probe_1"})
    assert (
        score_genes(tmp_path, qtl, gene_ids=aliases).table("gene_scores")["eqtl_h4"].item() > 0.99
    )


def test_symbol_that_was_stored_without_an_annotation_is_scored(tmp_path):
    qtl = write_qtl(tmp_path, "probe_1")
    run_through_stage("finemap", qtl=qtl, qtl_gene="ONE", out=tmp_path / "store")
    assert score_genes(tmp_path).table("gene_scores")["eqtl_h4"].item() > 0.99


def test_summary_statistics_by_symbol_give_the_gene_ids_of_their_signals(
    store, dataset_directory, references, tmp_path
):
    rows = pd.read_table(dataset_directory / "simulated_tissue_1.tsv.gz")
    expected = store.table("signals", studies=["simulated_tissue_1"])["gene_id"].iloc[0]
    symbol = store.table("gene_scores").query("gene_id == @expected")["symbol"].iloc[0]
    rows = rows[rows["gene_id"].str.startswith(expected)].assign(gene_id=symbol)
    qtl = write_input_table(tmp_path, "qtl", rows)
    actual = run_through_stage("finemap", qtl=qtl, out=tmp_path / "store", **references)
    assert set(actual.table("signals")["gene_id"]) == {expected}


def test_two_probes_of_one_gene_are_two_traits(tmp_path):
    rows = pd.concat(
        simulate_variants(30)
        .assign(Probe=probe, Gene="ONE", beta=scale, se=0.1)
        .drop(columns=["z", "p"])
        for probe, scale in (("A", np.linspace(-0.2, 0.2, 30)), ("B", np.linspace(0.3, -0.3, 30)))
    )
    variants = harmonise_file(write_input_table(tmp_path, "qtl", rows), kind="eqtl")
    assert variants.groupby(["gene_id", "molecular_trait_id"]).size().to_dict() == {
        ("ONE", "A"): 30,
        ("ONE", "B"): 30,
    }
