"""SuSiE, compared with stored results of susieR."""

import json

import numpy as np
import pandas as pd
import pytest

from locusmith.methods.ld_qc.outliers import find_ld_outliers
from locusmith.methods.susie import adjust_z, susie
from locusmith_orchestrator.config.run_config import build_run_config
from locusmith_orchestrator.stages.pipeline import run_stages
from tests.support.oracles import load_oracle_ld

TIGHT_TOLERANCE_CASES = ["two", "three", "five"]
RUNS = [
    *((case, "tight") for case in TIGHT_TOLERANCE_CASES),
    *((case, "default") for case in ["null", "one", "weak", "huge", "masked"]),
    ("three", "prior_weights"),
    ("two", "L1"),
    ("five", "L3"),
]


@pytest.mark.parametrize(("case", "name"), RUNS)
def test_susie_pips_match_susier(oracle_directory, case, name):
    variants = pd.read_table(oracle_directory / f"susie_rss/{case}/input.tsv.gz")
    expected = pd.read_table(oracle_directory / f"susie_rss/{case}/{name}.variants.tsv.gz")
    weights = (
        variants["prior_weight"].to_numpy() if name == "prior_weights" else np.ones(len(variants))
    )
    fit = susie(
        adjust_z(variants["z"].to_numpy(), 50_000),
        load_oracle_ld(oracle_directory, variants["snp"]),
        max_effects={"L1": 1, "L3": 3}.get(name, 10),
        log_prior=np.log(weights / weights.sum()),
    )
    assert fit.converged
    np.testing.assert_allclose(fit.pip, expected["pip"], atol=0.005)


@pytest.mark.parametrize("case", TIGHT_TOLERANCE_CASES)
def test_finemap_with_in_sample_ld_matches_susier_sets(oracle_directory, case, tmp_path):
    case_directory, study = oracle_directory / "susie_rss" / case, tmp_path / "study.tsv"
    variants = pd.read_table(case_directory / "input.tsv.gz").drop(
        columns="prior_weight", errors="ignore"
    )
    variants.to_csv(study, sep="\t", index=False)
    options = {"ld": oracle_directory / "genotypes/chr20_eur503", "build": "GRCh37", "n": 50_000}
    options |= {"method": "susie", "in_sample_ld": True, "out": tmp_path / "store"}
    store = run_stages(build_run_config(study, (), None, options), ["finemap"])
    sets = store.table("credible_sets")
    expected = pd.read_table(case_directory / "tight.variants.tsv.gz", index_col="snp")["pip"]
    np.testing.assert_allclose(sets["pip"], expected[sets["rsid"]], atol=0.005)
    reported = json.loads((case_directory / "tight.fit.json").read_text())["credible_sets"]
    sizes = sorted(len(np.atleast_1d(reported_set["snps"])) for reported_set in reported)
    signals = store.table("signals")
    assert sorted(signals["set_size"]) == sizes
    assert set(signals["grade"]) == {"A"}


@pytest.mark.parametrize("case", ["consistent", "flip"])
def test_find_ld_outliers_flags_only_flipped_variant(oracle_directory, case):
    variants = pd.read_table(oracle_directory / f"kriging_rss/{case}/input.tsv.gz")
    z, ld = variants["z"].to_numpy(), load_oracle_ld(oracle_directory, variants["snp"])
    outliers = find_ld_outliers(np.argsort(-np.abs(z))[:16], z, np.ones(len(z)), ld)
    assert outliers == (np.flatnonzero(variants["flipped"]).tolist() if case == "flip" else [], [])
