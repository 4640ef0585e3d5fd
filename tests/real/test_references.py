"""Real panels and annotations, and PLINK's own correlations."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.annotation.chain import read_chain
from locusmith.formats.annotation.gtf import read_annotation
from locusmith.formats.genotypes.plink import read_variant_list
from locusmith.ingest.genes import ingest_genes
from locusmith.reference.builds import detect_annotation_build, detect_build
from locusmith.reference.liftover import lift_variants
from locusmith.store.tables.reference import GENES
from tests.support.panels import load_panel

ALL = slice(None)


def compute_correlations(panel, index, snps):
    rows = index.set_index("rsid").loc[snps]
    return panel.load_ld(rows["chrom"].iloc[0], rows["panel_row"].to_numpy()).between(ALL, ALL)


@pytest.fixture(scope="module")
def snps(oracle_directory):
    return (oracle_directory / "plink_r/snps.txt").read_text().split()


@pytest.fixture(scope="module")
def chr20(oracle_directory, tmp_path_factory):
    store = tmp_path_factory.mktemp("chr20")
    return load_panel(store, oracle_directory / "genotypes/chr20_eur503", build="GRCh37")


def test_ld_matches_plink(oracle_directory, chr20, snps):
    expected = np.loadtxt(oracle_directory / "plink_r/r_keep_allele_order.tsv.gz")
    np.testing.assert_allclose(compute_correlations(*chr20, snps), expected, atol=1e-5)


def test_missing_calls_shrink_ld_by_missing_fraction(oracle_directory, snps, tmp_path):
    panel = load_panel(tmp_path, oracle_directory / "plink_r/missing", build="GRCh37")
    pairs = np.triu_indices(len(snps), 1)
    actual = compute_correlations(*panel, snps)[pairs]
    expected = np.loadtxt(oracle_directory / "plink_r/missing.r.tsv.gz")[pairs]
    assert actual @ expected / (expected @ expected) == pytest.approx(0.96, abs=0.005)
    assert np.corrcoef(actual, expected)[0, 1] > 0.999


def test_plink_minor_allele_signs_convert_to_listed_alleles(
    oracle_directory, chr20, snps, tmp_path
):
    chr20[1].set_index("rsid").loc[snps].to_csv(tmp_path / "variants.csv")
    matrix = oracle_directory / "plink_r/r_default_minor_allele.tsv.gz"
    options = {"ld_variants": tmp_path / "variants.csv", "ld_n": 503, "build": "GRCh37"}
    panel = load_panel(tmp_path / "store", matrix, ld_counts="minor", **options)
    expected = np.loadtxt(oracle_directory / "plink_r/r_keep_allele_order.tsv.gz")
    assert np.abs(np.loadtxt(matrix) - expected).max() > 1
    np.testing.assert_allclose(compute_correlations(*panel, snps), expected, atol=1e-5)


def test_lifted_vcf_matches_bed_of_same_samples(data_directory, tmp_path):
    case = data_directory / "cases/ctla4_rheumatoid_arthritis"
    vcf = case / "ref_1kg_all2504.GRCh37.vcf.gz"
    sample_options = {
        "panel_samples": data_directory / "panels/eur_hm3/1kg_phase3_samples.panel.gz",
        "population": ["EUR"],
    }
    old, old_index = load_panel(tmp_path / "old", vcf, build="GRCh37", **sample_options)
    new, new_index = load_panel(tmp_path / "new", case / "ref_1kg_eur_dense.GRCh38")
    lifted = lift_variants(
        old_index, read_chain(data_directory / "genes/GRCh37_to_GRCh38.chain.gz")
    )
    shared_variants = lifted.merge(new_index, on=["chrom", "pos"])
    assert len(shared_variants) > 1000
    counts = old.read_dosages("2", shared_variants["panel_row_x"].to_numpy())
    is_same_allele = (
        shared_variants["effect_allele_x"] == shared_variants["effect_allele_y"]
    ).to_numpy()[:, None]
    expected = new.read_dosages("2", shared_variants["panel_row_y"].to_numpy())
    np.testing.assert_array_equal(np.where(is_same_allele, counts, 2 - counts), expected)
    with pytest.raises(InputError, match="is on GRCh37"):
        load_panel(tmp_path / "new", vcf, **sample_options)


def test_regional_panel_build_is_detected_without_rsids(data_directory):
    bims = list(data_directory.glob("cases/*/*.bim"))
    assert len(bims) >= 7
    for bim in bims:
        variants = read_variant_list(bim)
        assert detect_build(variants) == detect_build(variants[["chrom", "pos"]]) == bim.stem[-6:]


def test_lifted_genes_match_gencode(data_directory):
    chain = read_chain(data_directory / "genes/GRCh37_to_GRCh38.chain.gz")
    lifted = ingest_genes(
        data_directory / "genes/protein_coding.GRCh37.gtf.gz", chain.target, chain
    )[GENES]
    expected = read_annotation(data_directory / "genes/protein_coding.GRCh38.gtf.gz").genes
    assert detect_annotation_build(expected, "") == detect_annotation_build(lifted, "") == "GRCh38"
    is_same_allele = pd.merge(lifted, expected, on=["gene_id", "chrom", "start", "end", "strand"])
    assert len(is_same_allele) > 0.97 * len(expected)
