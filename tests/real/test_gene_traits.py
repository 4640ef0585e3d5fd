"""PoPS on real traits, with public gene sets, interactions and expression."""

import pytest

from locusmith_orchestrator.api import run_pops

SOURCES = [
    "Reactome_2025.gmt.gz",
    "msigdb_c5_GO_v6.2.gmt.gz",
    "inweb_ppi.tsv.gz",
    "gtex_v7_median_tpm_protein_coding.tsv.gz",
]
EXPECTED_GENES = {
    "PASS_Schizophrenia": ["DRD2", "CACNA1C", "CACNB2", "GRIN2A"],
    "Nelson2017.CAD": ["APOB", "APOE", "LPL", "PCSK9"],
}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """A shared store, so that the features are imported once."""
    return tmp_path_factory.mktemp("traits")


@pytest.mark.parametrize("trait", EXPECTED_GENES)
def test_pops_ranks_established_genes_in_top_3_percent_without_hub_bias(
    data_directory, output_directory, trait
):
    store = run_pops(
        data_directory / "magma_scores" / trait,
        genes=data_directory / "genes/protein_coding.GRCh37.gtf.gz",
        gene_ids=data_directory / "genes/entrez_to_ensembl.tsv.gz",
        features=[data_directory / "gene_features" / name for name in SOURCES],
        out=output_directory,
    )
    scores = store.table("pops", studies=[trait]).set_index("symbol")["score"]
    quantiles = scores.rank(ascending=False, pct=True)
    assert quantiles[EXPECTED_GENES[trait]].max() < 0.03
    assert quantiles["UBC"] > 0.01
