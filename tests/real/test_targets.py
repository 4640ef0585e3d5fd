"""Targets with known pharmacology, and the estimators against their R implementations."""

import json
import re

import numpy as np
import pytest

from locusmith.methods.coloc import compute_proportionality_chi2
from locusmith.methods.mendelian_randomisation import fit_ivw
from locusmith_orchestrator.cli.output.summary import print_summary
from locusmith_orchestrator.config.run_config import build_run_config
from locusmith_orchestrator.stages.pipeline import run_stages


def run_targets(data_directory, directory, gwas, qtl=(), build="GRCh38", **options):
    options |= {"genes": data_directory / f"genes/protein_coding.{build}.gtf.gz", "build": build}
    config = build_run_config(gwas, qtl, None, options | {"out": directory / "store"})
    return run_stages(config, ["finemap", "coloc", "l2g", "targets"])


def run_case(data_directory, directory, name, gwas_pattern, **options):
    case = data_directory / "cases" / name
    files = case.glob(gwas_pattern), case.glob("eqtl_*")
    return run_targets(data_directory, directory, *files, ld=next(case.glob("*.bed")), **options)


@pytest.mark.parametrize("name", ["valid", "pleiotropic"])
def test_ivw_matches_mendelian_randomization_package(oracle_directory, name):
    case = json.loads((oracle_directory / "cis_mr/cases.json").read_text())[name]
    x, x_se, y, y_se, r = (
        np.array(case["input"][key]) for key in ("bx", "bxse", "by", "byse", "rho")
    )
    fit, expected = fit_ivw(x, y, r * np.outer(y_se, y_se), 0 * r), case["ivw_random"]
    assert (fit.estimate, fit.se, fit.q) == pytest.approx(
        (expected["estimate"], expected["se"], expected["Q"]), rel=1e-9
    )
    fit = fit_ivw(x[:1], y[:1], np.diag(y_se[:1] ** 2), np.diag(x_se[:1] ** 2))
    expected = case["wald_first_variant_delta"]
    assert (fit.estimate, fit.se) == pytest.approx((expected["estimate"], expected["se"]), rel=1e-9)


def test_proportionality_matches_colocproptest(oracle_directory):
    path = oracle_directory / "coloc_proportional/cases.json"
    case = json.loads(path.read_text())["proportional"]
    z, r = np.array([[case["b1"], case["b2"]]]), np.array([case["V"][0][1]])
    assert compute_proportionality_chi2(z, r) == pytest.approx(
        case["result"]["chisquare"], rel=1e-6
    )


def test_ctla4_is_activated_for_rheumatoid_arthritis(data_directory, tmp_path):
    options = {"trait": "rheumatoid arthritis", "disease": ["rheumatoid arthritis"]}
    store = run_case(
        data_directory, tmp_path, "ctla4_rheumatoid_arthritis", "gwas_RA.GRCh38*", **options
    )
    target = store.table("targets").iloc[0]
    assert target[["symbol", "suggested_action"]].tolist() == ["CTLA4", "activate"]
    assert store.table("cis_mr")["ci_high"].item() < 0


def test_hmgcr_expression_raises_ldl(data_directory, tmp_path):
    store = run_case(data_directory, tmp_path, "hmgcr_ldl", "gwas_*")
    directions = store.table("targets").query("effect_direction != 'unknown'")
    assert directions[["symbol", "effect_direction"]].to_numpy().tolist() == [["HMGCR", "raises"]]
    assert store.table("cis_mr")["ci_low"].item() > 0


def test_ldl_drug_targets_lead_uk_biobank_sets(data_directory, tmp_path):
    path = data_directory / "credible_sets/ukb_susie.GRCh38.tsv.gz"
    store = run_targets(data_directory, tmp_path, path)
    top_targets = store.table("targets").query("trait == 'LDLC' and rank <= 15").set_index("symbol")
    assert {"LDLR", "PCSK9", "APOB", "NPC1L1"} <= set(top_targets.index)
    assert "CAD" in top_targets.loc["PCSK9", "other_traits"].split("; ")
    # Less DHCR7 leaves more 7-dehydrocholesterol, the precursor of vitamin D.
    directions = store.table("target_directions").query("symbol == 'DHCR7' and trait == 'VitD'")
    assert directions["effect_direction"].tolist() == ["lowers"]


def test_summary_of_sets_without_z_names_snca_and_lrrk2(data_directory, tmp_path, capsys):
    path = data_directory / "credible_sets/parkinsons_cred_sets.tsv.gz"
    store = run_targets(data_directory, tmp_path, path, build="GRCh37")
    capsys.readouterr()
    print_summary(store, [store.manifest.studies[0].study_id])
    output = capsys.readouterr().out
    assert {"SNCA", "LRRK2"} <= set(re.findall(r"\w+", output))
