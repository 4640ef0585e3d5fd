"""The gene test and PoPS, compared with a reference calculation and pops.py."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from locusmith.formats.genes.magma import read_genes_raw
from locusmith.methods.gene_test import build_correlation_matrix
from locusmith.steps.exports.magma import write_magma
from locusmith_orchestrator.api import run_pops
from tests.support.genes import run_gene_test_stages, write_gtf


@pytest.mark.parametrize(
    ("case", "panel"), [("dense", "chr20_eur503"), ("sparse", "eur379_chr21_22")]
)
def test_gene_tests_and_correlations_match_reference(oracle_directory, tmp_path, case, panel):
    case_directory, prefix = (
        oracle_directory / "magma" / case,
        oracle_directory / "genotypes" / panel,
    )
    bim = pd.read_table(f"{prefix}.bim", names=["CHR", "SNP", "CM", "BP", "A1", "A2"], sep=r"\s+")
    variants = bim.drop(columns="CM").merge(pd.read_table(case_directory / "pval.tsv.gz"), on="SNP")
    # The test does not use signs, and the reference has none.
    variants.assign(Z=ndtri(variants["P"] / 2) * (-1) ** variants.index).to_csv(
        tmp_path / "trait.tsv", sep="\t", index=False
    )
    genes = pd.read_table(case_directory / "genes.txt", names=["chrom", "start", "end", "gene_id"])
    gtf = write_gtf(tmp_path, genes)
    store = run_gene_test_stages(
        tmp_path / "trait.tsv", ld=prefix, genes=gtf, build="GRCh37", out=tmp_path / "s"
    )

    expected = pd.read_table(case_directory / "derived.genes.tsv.gz", index_col="GENE")
    actual = store.table("gene_tests").set_index("gene_id")
    assert set(actual.index) == set(expected.index)
    actual = actual.loc[expected.index]
    assert actual["n_variants"].tolist() == expected["NSNPS"].tolist()
    assert actual["effective_size"].tolist() == expected["NPARAM"].tolist()
    np.testing.assert_allclose(actual["z"], expected["ZSTAT"], atol=1e-3)
    np.testing.assert_allclose(actual["mean_mac"], expected["MEAN_MAC"], rtol=1e-4)
    np.testing.assert_allclose(actual["n"], expected["MEAN_N"], rtol=1e-4)

    raw = read_genes_raw(write_magma(store, "trait", tmp_path / "trait")[1])
    pairs, order = pd.read_table(case_directory / "derived.corr.tsv.gz"), pd.Index(raw["gene"])
    pair_indices = order.get_indexer(pairs["GENE1"]), order.get_indexer(pairs["GENE2"])
    correlations = build_correlation_matrix(raw["correlations"])[pair_indices]
    np.testing.assert_allclose(correlations, pairs["CORR"], atol=1e-4)


@pytest.mark.parametrize("run", ["default", "controls"])
def test_v02_fit_matches_pops_py(oracle_directory, tmp_path, run):
    case_directory = oracle_directory / "pops"
    genes = pd.read_table(case_directory / "gene_annot.txt")
    genes = genes.assign(strand=np.where(genes["TSS"] == genes["START"], "+", "-")).rename(
        columns={"ENSGID": "gene_id", "CHR": "chrom", "START": "start", "END": "end"}
    )
    store = run_pops(
        case_directory / "trait",
        genes=write_gtf(tmp_path, genes),
        features=[case_directory / "features"],
        control_features=case_directory / "control_features.txt" if run == "controls" else None,
        pops_fit="v0.2",
        out=tmp_path / "store",
    )
    expected = pd.read_table(case_directory / f"expected/{run}.preds.gz", index_col="ENSGID")[
        "PoPS_Score"
    ]
    scores = store.table("pops").set_index("gene_id")["score"][expected.index]
    assert scores.corr(expected) > 0.9999
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    coefficients = pd.read_table(case_directory / f"expected/{run}.coefs.gz")["parameter"][3:]
    assert set(store.table("pops_features")["feature"]) == set(coefficients)
