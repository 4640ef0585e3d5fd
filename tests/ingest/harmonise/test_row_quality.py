"""Failed rows, inexact sources of z, and auxiliary columns that contradict each other."""

import numpy as np
import pytest
from scipy.stats import norm, t

from locusmith.errors import InputError
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.settings.study import Kind
from tests.support.studies import (
    LAYOUTS,
    QTL_LAYOUTS,
    assert_same_effects,
    format_in_layout,
    harmonise_test_file,
    replace_values,
)

SITE = "chr={chrom} pos={pos} EA={ea} NEA={oa} "


def get_note_codes(result):
    return {note.code for note in result.notes}


def set_z(variants, row_indices, z):
    """Return `variants` with consistent statistics for `z` at `row_indices`."""
    beta = z * variants.loc[row_indices, "se"]
    return replace_values(variants, row_indices, z=z, beta=beta, p=2 * norm.sf(np.abs(z)))


@pytest.mark.parametrize(
    ("layout", "column", "passed", "failed"),
    [
        ("REGENIE", "EXTRA", "DF=1", "TEST_FAIL"),
        ("PLINK 2", "ERRCODE", ".", "UNFINISHED"),
        ("SAIGE", "Is.SPA.converge", "1", "0"),
        ("fastGWA", "CONVERGE", "1", "0"),
        ("GMMAT", "converged", "TRUE", "FALSE"),
        ("Neale", "low_confidence_variant", "false", "true"),
        ("Pan-UKB", "low_confidence_meta", "false", "true"),
        ("SNPTEST", "comment", "NA", "model_not_fit:design_matrix_singular_value_below_limit"),
        ("usual column names", "SPA.converged", "NA", "FALSE"),
    ],
)
def test_rows_marked_as_failed_are_excluded(layout, column, passed, failed, variants, write_file):
    table = format_in_layout(set_z(variants, 0, 7), layout).assign(**{column: passed})
    result = harmonise_test_file(write_file(replace_values(table, 0, **{column: failed})), variants)
    assert_same_effects(result.variants, variants[1:])
    assert result.excluded_hits["reason_code"].tolist() == ["failed_test"]


def test_almost_all_rows_failed_raises_input_error(variants, write_file):
    path = write_file(variants.assign(converged=variants.index < 10))
    with pytest.raises(InputError, match="converged=none"):
        harmonise_test_file(path)
    assert_same_effects(harmonise_test_file(path, column=["converged=none"]).variants, variants)


@pytest.mark.parametrize(
    ("layout", "eaf", "expected_z"),
    [("REGENIE", 0.3, -4.3), ("GWAS-SSF", 0.001, -4.3), ("GWAS-SSF", 0.3, -6.2)],
)
def test_corrected_p_replaces_wald_z(layout, eaf, expected_z, variants, write_file):
    table = replace_values(set_z(variants, 0, -6.2), 0, p=2 * norm.sf(4.3), eaf=eaf)
    result = harmonise_test_file(write_file(format_in_layout(table, layout)), variants)
    assert_same_effects(result.variants, replace_values(variants, 0, z=expected_z))
    assert (IngestNoteCode.P_CORRECTED in get_note_codes(result)) == (expected_z == -4.3)


def test_p_does_not_replace_t_statistic_or_uncontrolled_z(variants, write_file):
    variants = set_z(variants, 0, 8)
    table = variants.drop(columns=["eaf", "z"])
    qtls = table.assign(p=2 * t.sf(variants["z"].abs(), 60), gene_id="G")
    actual = harmonise_test_file(write_file(qtls), fields={"kind": Kind.EQTL}).variants
    assert_same_effects(actual.assign(z=actual["z"].abs()), actual.assign(z=variants["z"].abs()))
    controlled = table.assign(p=2 * norm.sf(variants["z"].abs() / 1.25))
    assert_same_effects(harmonise_test_file(write_file(controlled), variants).variants, variants)


def test_exact_p_replaces_rounded_interval(variants, write_file):
    columns = SITE + "OR={odds:.4g} ci={low:.4g},{high:.4g} p={p}"
    actual = harmonise_test_file(write_file(format_in_layout(variants, columns)), variants).variants
    has_sign = variants["beta"].abs() > 5e-4
    assert_same_effects(actual[has_sign], variants[has_sign])
    np.testing.assert_allclose(actual["se"], variants["se"], rtol=0.03)


@pytest.mark.parametrize(
    ("columns", "source", "tolerance"),
    [
        ("OR={odds:.4g} ci={low:.4g},{high:.4g} p={p}", "rounded effect", 2),
        ("beta={beta} se={se} p={p}", "beta/se", 1e-6),
        ("beta={beta} p={p}", "p of 0", 12),
    ],
)
def test_inexact_z_of_zero_p_is_marked(columns, source, tolerance, variants, write_file):
    table = format_in_layout(set_z(variants, 0, 50), SITE + columns)
    row = harmonise_test_file(write_file(table), variants).variants.iloc[0]
    assert (row["z_source"], row["z"]) == (source, pytest.approx(50, abs=tolerance))


def test_rounded_intervals_with_zero_p_rank_proxies_correctly(variants, write_file):
    proxies, true_z = variants.index[:20], np.linspace(45, 48, 20)
    eaf = np.linspace(0.2, 0.22, 20).round(4)
    table = replace_values(variants, proxies, eaf=eaf, se=(2 * eaf * (1 - eaf) * 1e5) ** -0.5)
    columns = SITE + "OR={odds:.4g} ci={low:.4g},{high:.4g} p={p} eaf={eaf}"
    path = write_file(format_in_layout(set_z(table, proxies, true_z), columns))
    # The interval of each row alone gives errors with a standard deviation of about 0.7.
    assert np.std(harmonise_test_file(path).variants["z"][proxies].abs() - true_z) < 0.2


def test_disabling_z_keeps_beta_and_se(variants, write_file):
    path = write_file(variants.drop(columns="p").assign(z=-variants["z"]))
    assert_same_effects(harmonise_test_file(path, variants, column=["z=none"]).variants, variants)


@pytest.mark.parametrize(
    ("reported_n", "true_n", "expected_n", "has_note"),
    [
        (38_000, 38_000, 38_000, False),
        (19_000, 38_000, 38_000, True),
        (9500, 38_000, 38_000, True),
        (19_000, 19_000, 19_000, False),  # cohorts with very different case fractions
        (90_000, 38_000, 40_000, True),
        (19_000, 5000, 19_000, True),
    ],
)
def test_effective_n_is_checked_against_counts_and_se(
    reported_n, true_n, expected_n, has_note, variants, write_file
):
    se = np.sqrt(2 / (variants["eaf"] * (1 - variants["eaf"]) * true_n))
    table = variants.drop(columns="n").assign(
        se=se, beta=se * variants["z"], NEFF=reported_n, NCAS=20_000, NCON=20_000
    )
    result = harmonise_test_file(write_file(table))
    assert result.qc.n == pytest.approx(expected_n)
    assert (IngestNoteCode.EFFECTIVE_N_MISMATCH in get_note_codes(result)) == has_note


def test_allele_count_above_total_is_not_used(variants, write_file):
    columns = QTL_LAYOUTS["eQTL Catalogue"].replace("ac={ac} an={an}", "ac={an} an={ac}")
    path = write_file(format_in_layout(variants.assign(gene="G"), columns))
    result = harmonise_test_file(path, variants, fields={"kind": Kind.EQTL})
    assert_same_effects(result.variants, variants)
    assert result.variants[["eaf", "n"]].isna().all(axis=None)
    assert IngestNoteCode.ALLELE_COUNTS_INVALID in get_note_codes(result)


@pytest.mark.parametrize(("rare_count", "problem"), [(300, "most rows"), (15, "most significant")])
def test_filter_that_removes_most_rows_raises_input_error(
    rare_count, problem, variants, write_file
):
    rare = variants.index[:rare_count]
    path = write_file(replace_values(set_z(variants, rare[:15], 7), rare, eaf=1e-4))
    with pytest.raises(InputError, match=f"{problem}.*minor allele count.*--min-mac"):
        harmonise_test_file(path)
    assert len(harmonise_test_file(path, min_mac=10).variants) == len(variants) - rare_count


@pytest.mark.parametrize(
    ("keys", "values", "header", "expected_n"),
    [
        (":NS", ":50000", "", 50_000),
        (":NS:NC", ":50000:10000", "", 32_000),
        (":NS:NC:NE", ":50000:10000:30000", "", 30_000),
        ("", "", "##trait=<ID=EFO_1,TotalSamples=50000,TotalCases=10000>\n", 32_000),
    ],
)
def test_gwas_vcf_sample_sizes_are_read(keys, values, header, expected_n, variants, write_file):
    table = format_in_layout(
        variants, LAYOUTS["GWAS-VCF"].replace(":SS", keys).replace(":{n}", values)
    )
    path = write_file(header + table.to_csv(sep="\t", index=False), ".vcf")
    assert harmonise_test_file(path).qc.n == pytest.approx(expected_n)
