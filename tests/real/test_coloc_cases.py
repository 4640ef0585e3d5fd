"""Colocalisation, TWAS and imported sets on real studies, at default settings."""

import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import rdata

from locusmith.errors import InputError
from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.genotypes import pack_dosages
from locusmith_orchestrator import run
from tests.support.cli import read_cli_table, run_cli
from tests.support.signals import run_through_stage, write_input_table

SORT1, HMGCR = "ENSG00000134243", "ENSG00000113161"
COLOC_BF_BF_SCRIPT = """
factors <- lapply(commandArgs(TRUE), function(path) {
  rows <- read.delim(path)
  `colnames<-`(t(rows[, startsWith(names(rows), "lbf_")]), rows$variant)
})
against <- function(study) {
  cbind(study, coloc::coloc.bf_bf(factors[[1]], factors[[study + 1]], p12 = 1e-5)$summary)
}
write.csv(rbind(against(1), against(2)))
"""


def run_coloc_case(data_directory, directory, case, gwas="gwas_*", build="GRCh38"):
    case = data_directory / "cases" / case
    files = case.glob(gwas), case.glob("eqtl_*")
    store = run_through_stage(
        "coloc", *files, ld=next(case.glob("*.bed")), build=build, out=directory
    )
    return store.table("colocalisations")


def test_ctla4_colocalises(data_directory, tmp_path):
    pairs = run_coloc_case(
        data_directory, tmp_path, "ctla4_rheumatoid_arthritis", "gwas_RA.GRCh38*"
    )
    best = pairs.loc[pairs["h4"].idxmax()]
    assert best["h4"] > 0.8
    assert best["direction_text"] == "more expression, less of the trait (direction not verified)"


def test_mark3_colocalises(data_directory, tmp_path):
    assert "shared" in set(
        run_coloc_case(data_directory, tmp_path, "mark3_bone_density", build="GRCh37")["verdict"]
    )


def test_hmgcr_colocalises_and_neighbours_do_not(data_directory, tmp_path):
    pairs = run_coloc_case(data_directory, tmp_path, "hmgcr_ldl")
    assert set(pairs.query("verdict == 'shared'")["gene_id"]) == {HMGCR}
    neighbours = pairs.query("gene_id != @HMGCR")
    testable = neighbours.query("status != 'untestable'")
    assert testable["gene_id"].nunique() == 4  # the fifth is 640 kb from the lead
    assert testable["h4"].max() < 0.1


def test_sort1_colocalises_with_too_few_variants(data_directory, tmp_path):
    pairs = run_coloc_case(data_directory, tmp_path, "sort1_cad_ldl", "gwas_LDL*").query(
        "gene_id == @SORT1"
    )
    best = pairs.loc[pairs["h4"].idxmax()]
    assert (best["verdict"], best["status"]) == ("shared", "too_few_variants")


def test_sort1_with_variable_n_is_flagged_and_not_distinct(data_directory, tmp_path):
    pairs = run_coloc_case(data_directory, tmp_path, "sort1_cad_ldl", "gwas_CAD*").query(
        "gene_id == @SORT1"
    )
    assert pairs["flag_codes"].str.contains("variable_n").any()
    assert "distinct" not in set(pairs["verdict"])


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with the coloc package")
def test_bpi_matches_coloc_bf_bf(data_directory, tmp_path):
    case = data_directory / "cases/bpi_susie_lbf"
    files = [*case.glob("pqtl*"), *sorted(case.glob("eqtl*"))]
    pairs = run_through_stage("coloc", files[0], files[1:], out=tmp_path).table("colocalisations")
    # Six protein signals, by three in monocytes and two in neutrophils.
    assert len(pairs) == 30
    output = subprocess.check_output(["Rscript", "-e", COLOC_BF_BF_SCRIPT, *files], text=True)
    reference = pd.read_csv(io.StringIO(output), index_col=["study", "idx1", "idx2"])
    study = pd.factorize(pairs["other_study_id"], sort=True)[0] + 1
    effects = (pairs[name].str[-1].astype(int) for name in ("signal_id", "other_signal_id"))
    expected = reference.loc[list(zip(study, *effects, strict=True))].filter(like="PP.H")
    np.testing.assert_allclose(pairs.filter(regex=r"^h\d$"), expected, atol=1e-6, rtol=0)


def test_ldl_twas_without_panel_matches_ctwas(data_directory, tmp_path):
    case = data_directory / "cases/chr16_ldl_twas"
    run_cli("twas", *case.glob("gwas*"), twas=next(case.glob("*.db")), build="GRCh38", out=tmp_path)
    actual = read_cli_table("export", tmp_path, "twas").dropna(subset="z")
    expected = pd.read_table(case / "expected_ctwas_gene_z.tsv.gz").query("context == 'liver'")
    merged = actual.merge(expected.assign(gene_id=expected["id"].str[:15]), on="gene_id")
    assert len(merged) > 0.95 * len(expected)
    assert merged["z_x"].corr(merged["z_y"]) > 0.999
    # Computed from HPR's two weights and their covariances in the file; ctwas has -18.4.
    assert actual.set_index("symbol").loc["HPR", "z"] == pytest.approx(-18.157, abs=0.002)


@pytest.mark.filterwarnings("ignore::UserWarning:rdata")
def test_fusion_twas_matches_individual_level_regression(data_directory, tmp_path):
    path = data_directory / "formats/fusion_weight_C4orf33.wgt.RDat"
    model, rng = rdata.read_rda(path), np.random.default_rng(0)
    snps = model["snps"].set_axis(["chrom", "rsid", "cm", "pos", "a1", "a2"], axis=1)
    snps = snps.astype({"chrom": int}).astype({"chrom": "str", "pos": int})
    counts = rng.binomial(2, rng.uniform(0.1, 0.9, (len(snps), 1)), (len(snps), 300))
    standardised = (counts - counts.mean(axis=1, keepdims=True)) / counts.std(axis=1, keepdims=True)
    expression = model["wgt.matrix"].loc[:, "bslmm"].to_numpy() @ standardised
    trait = expression / expression.std() + 3 * rng.standard_normal(300)
    # The panel counts the allele that the weights do not.
    sites = snps.assign(effect_allele=snps["a2"], other_allele=snps["a1"])
    write_bed_files(tmp_path / "panel", sites, pack_dosages((2 - counts).astype(np.int8)), 300)
    gwas = snps.drop(columns="cm").assign(z=np.sqrt(300) * np.corrcoef(trait, counts)[0, 1:])
    listing = tmp_path / "Blood.pos"
    listing.write_text(f"WGT ID CHR P0 P1\n{path} C4orf33 4 1 2\n")
    options = {"ld": tmp_path / "panel", "twas": [listing], "build": "GRCh37"}
    store = run_through_stage(
        "twas", write_input_table(tmp_path, "g", gwas), out=tmp_path / "store", **options
    )
    (association,) = store.table("twas").itertuples()
    assert (association.symbol, association.tissue, association.weight_share) == (
        "C4orf33",
        "Blood",
        pytest.approx(1),
    )
    assert association.z == pytest.approx(
        np.sqrt(300) * np.corrcoef(trait, expression)[0, 1], rel=1e-4
    )


@pytest.mark.parametrize(
    ("name", "n_sets"),
    [
        ("credible_sets/open_targets.GRCh38.parquet", 47),
        ("formats/eqtlcatalogue_credible_sets.tsv.gz", 29),
        ("formats/finngen_R9_EBV.SUSIE.snp.gz", 1),
        ("formats/finngen_credset_summary.tsv.gz", 11),
    ],
)
def test_import_reads_published_layouts(data_directory, tmp_path, name, n_sets):
    assert (
        len(run_through_stage("coloc", data_directory / name, out=tmp_path).table("signals"))
        == n_sets
    )


def test_sets_without_alleles_get_gene_scores(data_directory, tmp_path):
    genes = data_directory / "genes/protein_coding.GRCh37.gtf.gz"
    sets = data_directory / "credible_sets/parkinsons_cred_sets.tsv.gz"
    store = run(sets, genes=genes, build="GRCh37", out=tmp_path)
    assert len(store.table("signals")) == 98
    assert {"SNCA", "LRRK2"} <= set(store.table("gene_scores").query("rank == 1")["symbol"])


def test_sets_on_other_build_are_rejected_or_lifted(data_directory, tmp_path):
    sets = data_directory / "credible_sets/parkinsons_cred_sets.tsv.gz"
    with pytest.raises(InputError, match="it is on GRCh37"):
        run_through_stage("finemap", sets, out=tmp_path)
    store = run_through_stage(
        "finemap", sets, chain=next((data_directory / "genes").glob("GRCh37*chain*")), out=tmp_path
    )
    assert store.table("signals").set_index("rsid").loc["rs76763715", "pos"] == 155_235_843
