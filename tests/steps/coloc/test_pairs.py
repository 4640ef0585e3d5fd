"""Colocalisation from input files to the output table."""

import numpy as np
import pandas as pd
import pytest

from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.genotypes import pack_dosages
from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.settings.coloc import ColocSettings
from locusmith.simulate.association import simulate_z
from locusmith.simulate.haplotypes import simulate_segment
from locusmith.steps.coloc import overlap as overlap_step
from locusmith.steps.coloc.classification import colocalise_pairs
from locusmith.steps.coloc.loaders import load_profiles, load_signal_metadata
from locusmith.steps.coloc.pairing import SignalPairs
from locusmith.steps.coloc_queries import coding_colocalisations, tissue_directions
from locusmith.steps.finemap.qc_flags import VARIABLE_N
from locusmith.store.format_1.qc_flags import infer_flag_codes
from locusmith_orchestrator import run
from locusmith_orchestrator.harmonising import harmonise_file
from tests.support.signals import (
    GENE,
    make_lbf_table,
    make_peak_log_bf,
    run_through_stage,
    write_coding_gene_gtf,
    write_input_table,
)
from tests.support.stores import get_result_keys

HYPOTHESES = [f"h{i}" for i in range(5)]


def run_coloc(directory, gwas, qtl, **options):
    files = write_input_table(directory, "gwas", gwas), write_input_table(directory, "qtl", qtl)
    return run_through_stage("coloc", *files, out=directory / "store", **options).table(
        "colocalisations"
    )


def make_credible_set(*positions, **columns):
    variants = [f"1_{position}_A_G" for position in positions]
    return {"set": "s", "variant": variants, "pip": 1 / len(positions), **columns}


def test_coloc_classifies_shared_distinct_and_untestable_pairs(tmp_path):
    gwas = make_lbf_table(make_peak_log_bf(10, size=400), make_peak_log_bf(350, size=400))
    pairs = run_coloc(
        tmp_path,
        gwas,
        make_lbf_table(make_peak_log_bf(10), make_peak_log_bf(20), make_peak_log_bf(30)),
    )
    assert pairs["verdict"].tolist() == ["shared", "distinct", "distinct", *["untestable"] * 3]
    assert pairs["status"].tolist() == ["tested"] * 3 + ["untestable"] * 3
    assert pairs["sets_overlap"].tolist() == [True] + [False] * 5
    assert (pairs["n_shared"] == 300).all()
    np.testing.assert_allclose(pairs["shared_mass"], [1, 1, 1, 0, 0, 0], atol=1e-6)
    np.testing.assert_allclose(pairs["other_shared_mass"], 1)
    assert set(pairs["gene_id"]) == {GENE}


def test_coloc_posteriors_are_finite_for_invalid_or_disjoint_variants(tmp_path):
    with_nan = make_peak_log_bf(10)
    with_nan[5] = np.nan
    elsewhere = make_lbf_table(make_peak_log_bf(10), trait="far", start=9000)
    pairs = run_coloc(
        tmp_path,
        make_lbf_table(make_peak_log_bf(10, 5000)),
        pd.concat([make_lbf_table(with_nan), elsewhere]),
    )
    assert pairs["n_shared"].tolist() == [299, 0]
    assert pairs["verdict"].tolist() == ["shared", "untestable"]
    np.testing.assert_allclose(pairs[HYPOTHESES].sum(axis=1, skipna=False), 1, atol=1e-8)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"flags": VARIABLE_N.text, "flag_codes": ""}, "distinct"),
        ({"flags": "", "flag_codes": "poor_ld;variable_n"}, "inconclusive"),
        ({"flag_codes": infer_flag_codes("uneven N: the lead's sample size")}, "inconclusive"),
    ],
    ids=["text only", "code only", "format 1 text"],
)
def test_verdict_depends_on_flag_codes_and_not_on_texts(tmp_path, columns, expected):
    files = [
        write_input_table(tmp_path, f"gwas{index}", make_lbf_table(make_peak_log_bf(index)))
        for index in (10, 20)
    ]
    store = run_through_stage("finemap", files, out=tmp_path / "store")
    keys = [study.key for study in store.manifest.studies]
    signals, members = load_profiles(store.results, load_signal_metadata(store.results, keys))
    signals = signals.assign(method="susie", **columns)
    pairs = SignalPairs(left=np.array([0]), right=np.array([1]), job=np.array([0]))
    assert colocalise_pairs(signals, members, pairs, ColocSettings())["verdict"].item() == expected


def test_coloc_skips_trait_without_signal(tmp_path):
    qtl = pd.concat(
        [
            make_lbf_table(make_peak_log_bf(10, -1), trait="flat"),
            make_lbf_table(make_peak_log_bf(10)),
        ]
    )
    pairs = run_coloc(tmp_path, make_lbf_table(make_peak_log_bf(10)), qtl)
    assert pairs[["other_trait", "verdict"]].to_numpy().tolist() == [[GENE, "shared"]]


def test_coloc_reports_too_few_variants_as_status(tmp_path):
    pairs = run_coloc(
        tmp_path,
        make_lbf_table(make_peak_log_bf(10)),
        make_lbf_table(make_peak_log_bf(10, size=249)),
    )
    assert pairs[["status", "verdict"]].to_numpy().tolist() == [["too_few_variants", "shared"]]


def test_coloc_pairs_only_leads_within_window(tmp_path):
    near, far = (
        make_lbf_table(make_peak_log_bf(10), trait=str(d), start=1000 + d)
        for d in (500_000, 500_001)
    )
    pairs = run_coloc(tmp_path, make_lbf_table(make_peak_log_bf(10)), pd.concat([near, far]))
    assert pairs["other_trait"].tolist() == ["500000"]


def test_set_only_pairs_are_labelled_and_never_distinct(tmp_path):
    qtl = [
        make_credible_set(2, 3, 4, 5, trait="overlapping"),
        make_credible_set(8, 9, trait="apart"),
    ]
    pairs = run_coloc(tmp_path, make_credible_set(1, 2), pd.concat(map(pd.DataFrame, qtl)))
    assert set(pairs["method"]) == set(pairs["status"]) == {"set_only"}
    assert pairs["clpp"].tolist() == [0, 0.125]
    assert pairs["verdict"].tolist() == ["inconclusive", "shared"]
    actual = pairs.iloc[1]
    assert actual["h4"] == pytest.approx(125 / 125.875)
    assert actual["h4_p12_low"] == pytest.approx(12.5 / 13.375)
    assert actual["h4_p12_high"] == pytest.approx(1250 / 1250.875)


def test_set_only_pair_requires_minimum_clpp(tmp_path):
    (pair,) = run_coloc(
        tmp_path, make_credible_set(*range(1, 14)), make_credible_set(*range(13, 26))
    ).itertuples()
    assert (pair.clpp, pair.verdict) == (pytest.approx(1 / 169), "inconclusive")
    assert pair.h4 > 0.8


def test_set_without_alleles_is_matched_by_position(tmp_path):
    gwas = {"set": "s", "chr": 1, "bp": [1010, 1011], "pip": [0.7, 0.3], "beta": 1.0}
    (pair,) = run_coloc(
        tmp_path, gwas, make_lbf_table(make_peak_log_bf(10), beta=0.5, se=0.1)
    ).itertuples()
    assert (pair.clpp, pair.sets_overlap) == (pytest.approx(0.7), True)
    assert pd.isna(pair.direction)


@pytest.mark.parametrize("effect_allele", ["A", "G"])
def test_effects_are_reported_for_expression_increasing_allele(tmp_path, effect_allele):
    gwas = make_lbf_table(
        make_peak_log_bf(10), beta={"A": 0.2, "G": -0.2}[effect_allele], se=0.03, ea=effect_allele
    )
    qtl = make_lbf_table(make_peak_log_bf(10), beta=-0.5, se=0.1)
    (pair,) = run_coloc(tmp_path, gwas, qtl, cases=1000, controls=1000).itertuples()
    assert (pair.effect_allele, pair.direction) == ("A", "same")
    assert pair.direction_text == "more expression, more risk (direction not verified)"
    assert (pair.beta, pair.other_beta) == pytest.approx((0.2, 0.5))
    assert (pair.ratio, pair.ratio_se) == pytest.approx((0.4, 0.1))


def test_effect_without_se_has_direction_but_no_ratio(tmp_path):
    (pair,) = run_coloc(
        tmp_path, make_credible_set(1, beta=-0.1), make_credible_set(1, beta=0.5, se=0.1)
    ).itertuples()
    assert pair.direction_text == "more expression, less of the trait (direction not verified)"
    assert np.isnan([pair.beta, pair.ratio]).all()


def test_tissue_directions_reports_disagreement(tmp_path):
    gwas = write_input_table(tmp_path, "gwas", make_credible_set(1, beta=0.1, se=0.01))
    betas = {"liver": 1, "lung": 1, "skin": -1}
    qtls = [
        write_input_table(tmp_path, t, make_credible_set(1, beta=b, se=0.1, gene_id=GENE))
        for t, b in betas.items()
    ]
    (pair,) = tissue_directions(
        run_through_stage("coloc", gwas, qtls, out=tmp_path / "store")
    ).itertuples()
    assert (pair.same_in, pair.opposite_in, pair.disagree) == ("liver, lung", "skin", True)
    assert not pair.direction_verified


@pytest.mark.parametrize(
    ("checks", "caveat"),
    [
        (["frequencies", "known hits"], ""),
        (["frequencies", "not verified"], " (direction not verified)"),
    ],
)
def test_direction_text_states_if_either_study_is_unverified(tmp_path, checks, caveat):
    table = make_lbf_table(make_peak_log_bf(10), beta=0.2, se=0.03)
    files = [write_input_table(tmp_path, name, table) for name in ("first", "second")]
    store = run_through_stage("finemap", files, out=tmp_path / "store")
    keys = [study.key for study in store.manifest.studies]
    signals, members = load_profiles(store.results, load_signal_metadata(store.results, keys))
    pairs = SignalPairs(left=np.array([0]), right=np.array([1]), job=np.array([0]))
    signals = signals.assign(direction_check=checks, kind=["gwas", "eqtl"])
    (pair,) = colocalise_pairs(signals, members, pairs, ColocSettings()).itertuples()
    assert pair.direction_text == f"more expression, more of the trait{caveat}"
    assert [pair.direction_check, pair.other_direction_check] == checks


def test_coloc_pairs_only_different_traits_of_one_file(tmp_path):
    sets = {"trait": ["a", "a", "b"], "set": ["x", "y", "x"], "variant": "1_5_A_G", "pip": 1}
    store = run_through_stage(
        "coloc", write_input_table(tmp_path, "f", sets), out=tmp_path / "store"
    )
    actual = store.table("colocalisations")[["signal_id", "other_signal_id"]]
    assert actual.to_numpy().tolist() == [["f:a|x", "f:b|x"], ["f:a|y", "f:b|x"]]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """Two GWAS and two QTL studies of one region, each missing different variants."""
    directory, rng = tmp_path_factory.mktemp("studies"), np.random.default_rng(1)
    files = []
    for name in "g1", "g2", "q1", "q2":
        effects = [make_peak_log_bf(index, 14) + rng.normal(0, 3, 300) for index in (10, 20, 30)]
        lbf_table = make_lbf_table(*effects, beta=rng.normal(size=300), se=0.1)
        files.append(
            write_input_table(directory, name, lbf_table.sample(frac=0.9, random_state=rng))
        )
    expected = run_through_stage("coloc", files[:2], files[2:], out=directory / "store").table(
        "colocalisations"
    )
    assert len(expected) == 5 * 9
    return *files, expected


def test_coloc_reuses_results_and_ignores_study_order(studies, tmp_path):
    g1, g2, q1, q2, expected = studies
    run_through_stage("finemap", qtl=q2, out=tmp_path)
    run_through_stage("coloc", g2, out=tmp_path)
    before = run_through_stage("coloc", qtl=q1, out=tmp_path)
    after = run_through_stage("coloc", g1, out=tmp_path)
    pd.testing.assert_frame_equal(after.table("colocalisations"), expected, check_exact=True)
    new = after.manifest.studies[-1]
    assert get_result_keys(after) - get_result_keys(before) == {new.key, new.results["coloc"]["1"]}


def test_coloc_is_invariant_to_block_size(studies, tmp_path, monkeypatch):
    monkeypatch.setattr(overlap_step, "_BLOCK_LEFT_SIGNALS", 2)
    monkeypatch.setattr(overlap_step, "_BLOCK_RIGHT_SIGNALS", 4)
    actual = run_through_stage("coloc", studies[:2], studies[2:4], out=tmp_path).table(
        "colocalisations"
    )
    pd.testing.assert_frame_equal(actual, studies[-1], check_exact=True)


def test_new_priors_recompute_pairs_of_later_studies(studies, tmp_path):
    g1, _, q1, *_ = studies
    before = run_through_stage("coloc", g1, q1, out=tmp_path).table("colocalisations")
    after = run_through_stage("coloc", g1, out=tmp_path, p12=1e-6).table("colocalisations")
    assert (after["h4"] < before["h4"] - 1e-3).any()
    np.testing.assert_allclose(after["h4"], before["h4_p12_low"], atol=1e-8)


def test_coding_query_requires_singleton_set_coding_in_qtl_gene(tmp_path):
    sets = {"alone": [1010], "two": [1020, 1021], "outside": [9000], "other_gene": [1030]}
    gwas = pd.concat(
        pd.DataFrame(make_credible_set(*positions, set=s, beta=0.2, se=0.01))
        for s, positions in sets.items()
    )
    qtl = gwas.assign(beta=0.5, gene_id=np.where(gwas["set"] == "other_gene", "OTHER", GENE))
    options = {
        "genes": write_coding_gene_gtf(tmp_path, 1000, 1200),
        **dict.fromkeys(["build", "study_build", "qtl_build"], "GRCh38"),
        "out": tmp_path / "s",
    }
    store = run(
        write_input_table(tmp_path, "g", gwas), qtl=write_input_table(tmp_path, "q", qtl), **options
    )
    assert (store.table("colocalisations")["verdict"] == "shared").sum() == 4
    (pair,) = coding_colocalisations(store).itertuples()
    assert (pair.variant_id, pair.gene_id, pair.ratio) == ("1_1010_A_G", GENE, pytest.approx(0.4))


def test_sparse_panel_adds_single_signal_pair(tmp_path):
    rng = np.random.default_rng(0)
    segment = simulate_segment(rng, 400, 2000, 500)
    ld = GenotypeLD(standardise(segment.cohort))
    sites = pd.DataFrame({"chrom": "1", "pos": segment.positions, "rsid": "."})
    sites = sites.assign(effect_allele="G", other_allele="A")
    write_bed_files(tmp_path / "panel", sites[::2], pack_dosages(segment.panel[::2]), 500)
    effects = np.zeros((2, 400))
    effects[0, [100, 300]], effects[1, 100] = (16, 11), 12
    gwas, qtl = (sites.assign(z=simulate_z(rng, ld, effect)) for effect in effects)
    pairs = run_coloc(
        tmp_path, gwas, qtl.assign(gene_id=GENE), ld=tmp_path / "panel", coloc_window=10**6
    )
    assert pairs.groupby("method")["n_shared"].agg(list).to_dict() == {
        "coloc": [200, 200],
        "single_signal": [400],
    }
    assert pairs.query("method == 'single_signal'")["verdict"].item() == "shared"
    assert set(zip(pairs["method"], pairs["effects"], strict=True)) == {
        ("coloc", "conditional"),
        ("single_signal", "marginal"),
    }


def test_standardised_effects_and_z_scores_give_equal_pairs(dataset_directory, tmp_path):
    options = {"ld": dataset_directory / "panel", "build": "GRCh38"}
    variants = harmonise_file(dataset_directory / "simulated_trait_1.tsv.gz", **options)
    plain = variants[["chrom", "pos", "effect_allele", "other_allele", "z", "n"]]
    scaled = plain.drop(columns="z").assign(beta=variants["z"] / 512, se=1 / 512)
    files = (
        write_input_table(tmp_path, "plain", plain),
        write_input_table(tmp_path, "scaled", scaled),
    )
    qtl = dataset_directory / "simulated_tissue_1.tsv.gz"
    pairs = run_through_stage("coloc", files, qtl, out=tmp_path / "store", **options).table(
        "colocalisations"
    )
    (_, expected), (_, actual) = pairs.query("other_kind == 'eqtl'").groupby("study_id")
    assert actual["flag_codes"].tolist() == expected["flag_codes"].tolist()
    np.testing.assert_allclose(actual["h4"], expected["h4"], atol=1e-4)


def run_coloc_with_method(dataset_directory, method, directory):
    files = (
        dataset_directory / "simulated_trait_1.tsv.gz",
        dataset_directory / "simulated_tissue_1.tsv.gz",
    )
    store = run_through_stage(
        "coloc", *files, ld=dataset_directory / "panel", method=method, out=directory
    )
    return store.table("colocalisations")


def test_single_signal_fit_is_never_distinct(dataset_directory, store, tmp_path):
    assert "distinct" in set(store.table("colocalisations")["verdict"])
    high_h3 = run_coloc_with_method(dataset_directory, "abf", tmp_path).query(
        "h3 > 0.8 and status == 'tested'"
    )
    assert set(high_h3["verdict"]) == {"inconclusive"}


@pytest.mark.parametrize(("method", "label"), [("cojo", "coloc"), ("pics", "set_only")])
def test_cojo_and_pics_colocalise_same_genes_as_susie(
    dataset_directory, store, tmp_path, method, label
):
    shared = "verdict == 'shared' and other_kind == 'eqtl'"
    actual = run_coloc_with_method(dataset_directory, method, tmp_path).query(shared)
    assert set(actual["gene_id"]) == set(store.table("colocalisations").query(shared)["gene_id"])
    assert set(actual["method"]) == {label}
