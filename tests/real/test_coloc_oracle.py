"""Colocalisation of shuffled variants, compared with R's coloc 5.2.3 and gentropy 3.4.0."""

import numpy as np
import pandas as pd
import pytest

from locusmith.methods.coloc import hypotheses, log_sum, overlap
from tests.support.signals import run_through_stage, write_input_table

POSTERIOR_COLUMNS, R_POSTERIOR_COLUMNS = (
    [f"h{i}" for i in range(5)],
    [f"PP.H{i}.abf" for i in range(5)],
)


def compute_reference_log_abf(study, prior_sd):
    shrinkage = prior_sd**2 / (prior_sd**2 + study["varbeta"])
    return (np.log1p(-shrinkage) + shrinkage * study["beta"] ** 2 / study["varbeta"]).to_numpy() / 2


def test_hypotheses_match_coloc_abf(oracle_directory):
    expected = pd.read_table(oracle_directory / "coloc_abf/expected.tsv.gz").query(
        "input == 'beta'"
    )
    assert len(expected) >= 28
    for row in expected.to_dict("records"):
        case_directory = oracle_directory / "coloc_abf" / row["case"]
        a = compute_reference_log_abf(pd.read_table(case_directory / "t1_quant.tsv.gz"), 0.15 * 1.7)
        prior_sd = {"quant": 0.15, "cc": 0.2}[row["trait2"]]
        b = compute_reference_log_abf(
            pd.read_table(case_directory / f"t2_{row['trait2']}.tsv.gz"), prior_sd
        )
        order = np.random.default_rng(0).permutation(len(a))
        sums = overlap(a[None, order], b[None, order], *np.array([[log_sum(a)], [log_sum(b)]]))
        priors = {name: row[name] for name in ("p1", "p2", "p12")}
        actual = hypotheses(sums.log_a, sums.log_b, sums.log_c, **priors).ravel()
        np.testing.assert_allclose(
            actual, [row[name] for name in R_POSTERIOR_COLUMNS], atol=1e-6, rtol=0
        )


@pytest.mark.parametrize(
    ("case", "result_name", "p12"),
    [
        ("distinct", "summary", 5e-6),
        ("shared2", "summary", 5e-6),
        ("shared1_of2", "summary", 5e-6),
        ("shared1_of2", "bf_bf_p12_1e-5", 1e-5),
        ("shared1_of2", "bf_bf_t2_without_every_5th", 5e-6),
    ],
)
def test_coloc_stage_matches_coloc_susie(oracle_directory, tmp_path, case, result_name, p12):
    case_directory, files = oracle_directory / "coloc_susie" / case, []
    for seed, name in enumerate(["t1", "t2"]):
        variants = pd.read_table(case_directory / f"{name}.lbf.tsv.gz").assign(
            chrom=20, ref="A", alt="G"
        )
        variants["pos"] = pd.read_table(case_directory / f"{name}.tsv.gz")["pos"]
        if name == "t2" and "without" in result_name:
            variants = variants[variants.index % 5 != 4]
        variants = variants.rename(columns=lambda column: column.replace("L", "lbf_variable"))
        files.append(write_input_table(tmp_path, name, variants.sample(frac=1, random_state=seed)))
    store = run_through_stage("coloc", *files, out=tmp_path / "store", build="GRCh37", p12=p12)
    actual = store.table("colocalisations")
    expected = pd.read_table(case_directory / f"{result_name}.tsv.gz").sort_values(["idx1", "idx2"])
    assert actual["n_shared"].tolist() == expected["nsnps"].tolist()
    np.testing.assert_allclose(
        actual[POSTERIOR_COLUMNS], expected[R_POSTERIOR_COLUMNS], atol=1e-6, rtol=0
    )


def test_clpp_matches_gentropy_ecaviar(oracle_directory, tmp_path):
    variants = pd.read_table(oracle_directory / "gentropy_coloc/input.tsv.gz").sample(
        frac=1, random_state=0
    )
    variants = variants.assign(
        chrom=20, pos=pd.factorize(variants["variantId"])[0] + 1, trait=variants.iloc[:, 0]
    )
    variants = variants.rename(columns={"studyLocusId": "set"})
    path_by_kind = {
        name: write_input_table(tmp_path, name, study_variants)
        for name, study_variants in variants.groupby("studyType")
    }
    store = run_through_stage(
        "coloc", path_by_kind.pop("gwas"), path_by_kind.values(), out=tmp_path / "store"
    )
    actual, expected = (
        {frozenset(row[:2]): row[2] for row in table.to_numpy() if row[2] > 1e-9}
        for table in (
            store.table("colocalisations")[["trait", "other_trait", "clpp"]],
            pd.read_table(oracle_directory / "gentropy_coloc/ecaviar.tsv.gz").iloc[:, [0, 1, 5]],
        )
    )
    assert len(expected) > 3
    assert actual == pytest.approx(expected, abs=1e-6)
