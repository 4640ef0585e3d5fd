"""Each method from file to tables, against its reference implementation and on real studies."""

import json

import numpy as np
import pandas as pd
import pytest

from locusmith_orchestrator.config.run_config import build_run_config
from locusmith_orchestrator.stages.pipeline import run_stages


@pytest.fixture
def run_finemap(tmp_path):
    def run_finemap(study, **options):
        options = {"build": "GRCh37", "out": tmp_path / "store"} | options
        return run_stages(build_run_config(study, (), None, options), ["finemap"])

    return run_finemap


@pytest.fixture
def run_with_oracle_panel(oracle_directory, run_finemap, tmp_path):
    """Fine-maps variants identified by `snp`. The default effect allele is the panel's A1."""
    panel = oracle_directory / "genotypes/chr20_eur503"
    names = ["chrom", "snp", "cm", "pos", "effect_allele", "other_allele"]
    sites = pd.read_csv(f"{panel}.bim", sep=r"\s+", names=names).drop(columns="cm")

    def run_study(variants, **options):
        positioned = variants.merge(sites[["snp", *sites.columns.difference(variants.columns)]])
        positioned.to_csv(tmp_path / "study.tsv", sep="\t", index=False)
        return run_finemap(tmp_path / "study.tsv", ld=panel, in_sample_ld=True, **options)

    return run_study


@pytest.mark.parametrize("case", ["dense_constN", "dense_messy"])
def test_cojo_matches_gcta(oracle_directory, run_with_oracle_panel, case):
    variants = pd.read_table(oracle_directory / f"cojo/{case}/input.ma.gz")
    variants.columns = ["snp", "effect_allele", "other_allele", "eaf", "beta", "se", "p", "n"]
    signals = run_with_oracle_panel(variants, method="cojo").table("signals")
    selected = signals["selected_variant_id"].str.split("_", expand=True)
    signals = signals.assign(bp=selected[1].astype(int), allele=selected[3]).sort_values("bp")
    expected = pd.read_table(oracle_directory / f"cojo/{case}/slct.jma.cojo.gz")
    assert signals["bp"].tolist() == expected["bp"].tolist()
    sign = np.where(signals["allele"].to_numpy() == expected["refA"], 1, -1)
    np.testing.assert_allclose(signals["joint_beta"] * sign, expected["bJ"], rtol=1e-3)
    np.testing.assert_allclose(signals["joint_se"], expected["bJ_se"], rtol=1e-3)


@pytest.mark.parametrize("case", ["H4", "H4huge"])
@pytest.mark.parametrize(
    ("trait", "column", "sample_size_options"),
    [("cc", "beta", {"cases": 9000, "controls": 21_000}), ("quant", "beta_maf", {"n": 20_000})],
)
def test_abf_matches_coloc(
    oracle_directory, run_with_oracle_panel, case, trait, column, sample_size_options
):
    variants = pd.read_table(oracle_directory / f"finemap_abf/{case}_{trait}.tsv.gz").dropna()
    study = variants[["snp", "beta"]].assign(se=np.sqrt(variants["varbeta"]), eaf=variants["maf"])
    sets = run_with_oracle_panel(study, method="abf", **sample_size_options).table("credible_sets")
    expected = variants.set_index("snp")[f"SNP.PP.{column}"]
    np.testing.assert_allclose(sets["posterior"], expected[sets["rsid"]], atol=1e-4)


@pytest.mark.parametrize("study", ["s0", "s5", "s11"])
def test_pics_matches_gentropy(oracle_directory, run_with_oracle_panel, study):
    lead = pd.read_table(oracle_directory / "pics/input.tsv.gz").query("studyId == @study").iloc[0]
    hit = pd.DataFrame({"snp": [lead["lead"]], "p": f"{lead.pValueMantissa}e{lead.pValueExponent}"})
    store = run_with_oracle_panel(hit, p_threshold=1e-5)
    sets = store.table("credible_sets")
    expected = pd.read_table(oracle_directory / "pics/expected.tsv.gz").query("studyId == @study")
    posterior = expected.set_index("tag")["posteriorProbability"]
    np.testing.assert_allclose(sets["posterior"], posterior[sets["rsid"]], atol=1e-3)
    assert sets["in_95"].sum() == expected["is95CredibleSet"].sum()


@pytest.mark.parametrize("case", ["two", "five", "polygenic"])
def test_susie_inf_matches_gentropy(oracle_directory, run_with_oracle_panel, case):
    directory = oracle_directory / "susie_inf" / case
    store = run_with_oracle_panel(
        pd.read_table(directory / "input.tsv.gz"), method="susie-inf", n=50_000
    )
    sets = store.table("credible_sets")
    expected = pd.read_table(directory / "moments.variants.tsv.gz", index_col="snp")["pip"]
    np.testing.assert_allclose(sets["pip"], expected[sets["rsid"]], atol=0.035)
    reported = json.loads((directory / "moments.fit.json").read_text())["credible_sets_95"]
    assert sets["signal_id"].nunique() == len(reported)


def test_prior_weights_match_susie_r(oracle_directory, run_finemap):
    directory = oracle_directory / "susie_rss/three"
    study, panel = directory / "input.tsv.gz", oracle_directory / "genotypes/chr20_eur503"
    store = run_finemap(study, ld=panel, n=50_000, in_sample_ld=True, prior_weights=study)
    sets = store.table("credible_sets")
    expected = pd.read_table(directory / "prior_weights.variants.tsv.gz", index_col="snp")["pip"]
    np.testing.assert_allclose(sets["pip"], expected[sets["rsid"]], atol=0.005)


@pytest.mark.parametrize("name", ["CD_UKBB", "UC_UKBB"])
def test_pics_finds_il23r_in_truncated_file_on_other_build(
    data_directory, hapmap3_panel, run_finemap, name
):
    store = run_finemap(
        data_directory / f"cases/crohn_uc_tophits/{name}_p_below_1e-3.GRCh38.tsv.gz",
        ld=hapmap3_panel,
        chain=next((data_directory / "genes").glob("GRCh38_to_GRCh37*")),
    )
    assert set(store.table("signals")["method"]) == {"pics"}
    assert set(store.table("loci")["status"]) <= {"fine_mapped", "mhc", "clumped"}
    assert "rs11209026" in set(store.table("credible_sets").query("in_95")["rsid"])
