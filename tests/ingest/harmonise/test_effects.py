"""Signed z, sample sizes and content classification."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.settings.study import Kind
from locusmith_orchestrator.harmonising import harmonise_file
from tests.support.studies import (
    SAMPLE_SIZE,
    assert_same_effects,
    format_in_layout,
    harmonise_test_file,
    replace_values,
    simulate_variants,
    swap_alleles,
)

SITE = "chr={chrom} pos={pos} EA={ea} NEA={oa} "


@pytest.mark.parametrize(
    ("columns", "source"),
    [
        ("beta={beta} se={se} z=0.5", "beta/se"),
        ("OR={odds} se={se}", "beta/se"),
        ("beta={beta} se=NA z={z}", "z"),
        ("beta={beta} z={size}", "z"),
        ("OR={odds} L95={low} U95={high} p={p}", "interval"),
        ("beta={beta} se=0 p={p}", "signed p"),
        ("OR={odds} -log10(p)={lp}", "signed p"),
        ("direction={sign} p={p}", "signed p"),
    ],
)
def test_z_uses_preferred_available_source(columns, source, variants, write_file):
    table = swap_alleles(variants)
    table = table.assign(size=variants["z"].abs(), sign=np.where(table["z"] > 0, "+", "-"))
    actual = harmonise_test_file(
        write_file(format_in_layout(table, SITE + columns)), variants
    ).variants
    assert_same_effects(actual, variants)
    assert set(actual["z_source"]) == {source}


def test_null_rows_are_retained(variants, write_file):
    table = replace_values(variants.drop(columns=["se", "z"]), [0, 1], beta=[0, 0.01], p=[0.97, 1])
    actual = harmonise_test_file(write_file(table)).variants
    assert actual["z"][:2].tolist() == [0, 0]
    assert not np.isinf(actual["se"]).any()


def test_zero_odds_ratio_is_excluded(variants, write_file):
    table = replace_values(format_in_layout(variants, SITE + "OR={odds} se={se}"), 0, OR="0")
    assert (
        harmonise_test_file(write_file(table)).qc.set_aside_reasons == "odds ratio not above 0: 1"
    )


@pytest.mark.parametrize(
    ("columns", "expected_message", "remedy"),
    [
        ("beta={odds} se={se}", "as odds ratios are", ["odds_ratio=beta"]),
        ("OR={beta} se={se}", "odds ratios are negative", ["beta=OR"]),
        ("beta={beta} se={small_se} p={p}", "different tests", ["se=none", "z=none"]),
        ("beta={beta} se={se} p=0.99", "different tests", ["p=none"]),
        ("beta={beta} p={lp}", "neg_log10_p=NAME", ["neg_log10_p=p"]),
        ("z={size} gamma={beta}", "--column z=NAME", ["beta=gamma"]),
        ("beta={minus} z={z}", "opposite signs", ["beta=none"]),
        ("p={p} gamma={beta}", "Supply a signed", ["beta=gamma"]),
    ],
)
def test_mislabelled_column_raises_input_error(
    columns, expected_message, remedy, variants, write_file
):
    table = variants.assign(size=variants["z"].abs(), small_se=variants["se"] / 2.5)
    path = write_file(format_in_layout(table, SITE + columns))
    with pytest.raises(InputError, match=expected_message):
        harmonise_test_file(path)
    assert_same_effects(harmonise_test_file(path, column=remedy).variants, variants)


def test_missing_value_code_does_not_mask_odds_ratios(variants, write_file):
    table = replace_values(format_in_layout(variants, SITE + "beta={odds} se={se}"), 0, beta="-9")
    with pytest.raises(InputError, match="as odds ratios are"):
        harmonise_test_file(write_file(table))


def test_p_does_not_underflow(variants, write_file):
    table = format_in_layout(variants[:4], SITE + "beta=-1").assign(
        p=["1e-400", "1E-5000", "2.5e-310", "0"]
    )
    actual = harmonise_file(write_file(table))
    np.testing.assert_allclose(actual["neg_log10_p"], [400, 5000, 309.602, 323.3], rtol=1e-5)
    assert (actual["z"] < -37).all()


def test_tiny_p_late_in_file_is_exact(write_file):
    table = format_in_layout(simulate_variants(3000), SITE + "beta={beta} p={p}")
    actual = harmonise_file(write_file(replace_values(table, 2999, p="1e-400")))
    assert actual["neg_log10_p"][2999] == pytest.approx(400)


def test_z_uses_p_when_effects_are_rounded(variants, write_file):
    result = harmonise_test_file(write_file(variants.drop(columns="z").round({"beta": 2, "se": 2})))
    strong = variants["z"].abs() > 2
    assert (result.variants["z"] - variants["z"])[strong].abs().max() <= 0.1
    assert any(note.code == IngestNoteCode.EFFECTS_ROUNDED for note in result.notes)


def test_sporadic_p_mismatches_are_counted_and_ignored(variants, write_file):
    strong = variants.index[(variants["z"].abs() > 2) & variants["eaf"].between(0.1, 0.9)]
    result = harmonise_test_file(write_file(replace_values(variants, strong[::4], p=0.9)))
    assert_same_effects(result.variants, variants)
    assert result.qc.p_mismatch == pytest.approx(0.2, abs=0.02)


def test_missing_n_is_filled_from_settings(variants, write_file):
    table = replace_values(variants.astype({"n": float}), [0, 1], n=[5000, np.nan])
    actual = harmonise_test_file(write_file(table), n=19_000).variants
    assert actual["n"][:3].tolist() == [5000, 19_000, SAMPLE_SIZE]


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ("", {"cases": 5000, "controls": 15_000}),
        ("N=20000", {"cases": 5000, "controls": 15_000}),
        ("N=15000", {"cases": 5000, "controls": 15_000}),
        ("N=20000 N_case=5000 N_control=15000", {}),
        ("Neff=15000", {}),
        ("Neff_half=7500", {}),
    ],
)
def test_cases_and_controls_yield_effective_n(columns, settings, variants, write_file):
    result = harmonise_test_file(
        write_file(format_in_layout(variants, SITE + "z={z} " + columns)), **settings
    )
    np.testing.assert_allclose(result.variants["n"], 4 / (1 / 5000 + 1 / 15_000))
    assert result.qc.n_source


@pytest.mark.parametrize("cohort_count", [3, 40])
def test_cohort_count_is_not_used_as_n(cohort_count, variants, write_file):
    path = write_file(variants.assign(n=cohort_count))
    result = harmonise_test_file(path)
    assert (result.qc.n, result.qc.n_source) == (SAMPLE_SIZE, "implied by SE and frequency")
    assert any(note.code == IngestNoteCode.N_COLUMN_REPLACED for note in result.notes)
    assert harmonise_test_file(path, n=21_000).qc.n == 21_000


def test_small_study_with_small_units_retains_n(variants, write_file):
    table = variants.assign(n=800, beta=variants["beta"] / 1000, se=variants["se"] / 1000)
    assert harmonise_test_file(write_file(table)).qc.n == 800


@pytest.mark.parametrize(("kind", "min_mac"), [(Kind.GWAS, 10), (Kind.EQTL, 5)])
def test_low_mac_variants_are_excluded(kind, min_mac, variants, write_file):
    table = replace_values(
        variants, [0, 1], eaf=[min_mac / (2 * SAMPLE_SIZE), 1 - (min_mac - 1) / (2 * SAMPLE_SIZE)]
    )
    result = harmonise_test_file(write_file(table.assign(gene_id="G")), fields={"kind": kind})
    assert_same_effects(result.variants, variants.drop(1))


def test_lambda_gc_matches_simulated_inflation(write_file):
    variants = simulate_variants(12_000).assign(chrom=np.repeat(["1", "2", "3"], 4000))
    assert harmonise_test_file(write_file(variants)).qc.lambda_gc == pytest.approx(1.5**2, rel=0.05)


def test_content_distinguishes_full_truncated_and_top_hits(variants, write_file):
    variants = replace_values(
        variants[["chrom", "pos", "effect_allele", "other_allele", "z"]], 0, z=9
    )
    truncated = variants[variants["z"].abs() > 2]
    sparse = variants.assign(pos=variants.index * 300_000 + 1)
    tables = {
        "full": [variants],
        "truncated": [truncated],
        "top_hits": [sparse.loc[truncated.index], sparse],
    }
    for content, content_tables in tables.items():
        assert {harmonise_test_file(write_file(table)).qc.content for table in content_tables} == {
            content
        }
    leads = write_file(truncated.assign(gene_id=truncated.index))
    assert harmonise_test_file(leads, fields={"kind": Kind.EQTL}).qc.content == "top_hits"


def test_top_hits_need_only_rsid_and_p(variants, write_file):
    hits = pd.DataFrame({"SNP": [variants["rsid"][7], "rs1"], "P": 1e-9})
    result = harmonise_test_file(write_file(hits), variants)
    assert result.variants[["panel_row", "z_source"]].to_numpy().tolist() == [[7, "unsigned p"]]
    assert result.excluded_hits["reason_code"].tolist() == ["rsid_not_in_panel"]
