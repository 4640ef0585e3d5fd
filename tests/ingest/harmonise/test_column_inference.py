"""Columns are identified by their names and values together: the right signed z, or an error."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from locusmith.errors import InputError
from locusmith.settings.study import Kind
from locusmith_orchestrator.config.run_config import build_run_config
from tests.support.studies import (
    SAMPLE_SIZE,
    assert_same_effects,
    format_in_layout,
    harmonise_test_file,
    simulate_variants,
    swap_alleles,
)

SITE = "chr={chrom} pos={pos} "
ALLELES = SITE + "EA={ea} NEA={oa} "
EFFECT = " beta={beta} se={se}"
GENE = {"kind": Kind.EQTL, "gene": "ENSG00000000001"}


def add_other_analysis(variants):
    """Return `variants` with the consistent statistics of an unrelated trait."""
    other = simulate_variants(len(variants), seed=1)
    return variants.assign(**{f"other_{name}": other[name] for name in ("beta", "se", "z", "p")})


def parse_suggestions(error):
    """Return the --column values of each alternative in the message of `error`."""
    options = re.search(r"Select one with: (.*)\. The header", str(error))[1]
    return [shlex.split(option)[1::2] for option in options.split("; or ")]


@pytest.mark.parametrize(
    "columns",
    [
        ALLELES + "ivw_meta_beta={beta} ivw_meta_sebeta={se} ivw_meta_p={p} ivw_het_p=0.4",
        ALLELES + "LDL.Effect={beta} LDL.StdErr={se}",
        ALLELES + "OR_all={odds} P_all={p}",
        ALLELES + "trait1_Zscore={z}",
        ALLELES + "beta={beta} varbeta={beta_variance}",
        ALLELES + "SCORE={score} VAR={variance} PVAL={p}",
        ALLELES + "U_STAT={score} SQRT_V_STAT={score_se} PVALUE={p}",
        ALLELES + "est={beta} se={other_se} se_c={se} Pval_Estimate={p}",
        ALLELES + "beta={other_beta} x_beta={beta} x_se={se} x_p={p}",
        ALLELES + "T={score} SE_T={score_se} P_noSPA={p} BETA={beta} SE={se} P={p}",
        "gene_chr=1 gene_pos=5 snp_chrom={chrom} snp_position={pos} ldl_effect_allele={ea} "
        "ldl_non_effect_allele={oa}" + EFFECT,
        "site={chrom}:{pos}:{oa}:{ea}" + EFFECT,
        SITE + "EA/NEA={ea}/{oa}" + EFFECT,
        SITE + "REF/ALT={oa}>{ea}" + EFFECT,
        SITE + "alleles={first}/{last} tested_allele={ea}" + EFFECT,
        SITE + "A1={oa} A2={ea} beta_A2={beta} se={se}",
        SITE + "id={chrom}:{pos}:{oa}:{ea} A1={oa} A2={ea} freq_A2={eaf}" + EFFECT,
        SITE + "id={chrom}:{pos}:{ea}:{oa} A1={ea} A2={oa} freq_A1={eaf}" + EFFECT,
    ],
)
def test_harmonise_infers_unknown_column_names(columns, variants, write_file):
    table = add_other_analysis(swap_alleles(variants, variants.index % 3 == 0))
    table = table.assign(beta_variance=table["se"] ** 2, score_se=1 / table["se"])
    actual = harmonise_test_file(write_file(format_in_layout(table, columns)), variants).variants
    assert_same_effects(actual, variants)
    if actual["beta"].notna().any():
        np.testing.assert_allclose(actual["beta"], variants["beta"], rtol=1e-6)


def test_harmonise_infers_frequency_and_n_and_names_unused_columns(variants, write_file):
    columns = ALLELES + "meta_beta={beta} meta_se={se} all_meta_AF={eaf} meta_N={n} AF_cases=0.5"
    result = harmonise_test_file(write_file(format_in_layout(variants, columns)), variants)
    np.testing.assert_allclose(result.variants["eaf"], variants["eaf"], rtol=1e-6)
    assert result.qc.n == SAMPLE_SIZE
    assert result.notes[0].text.endswith("Not used: AF_cases.")


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("OR (95% CI)", "{odds:.8f} ({low:.8f}\u2013{high:.8f})"),
        ("OR", "{odds:.8f} [{low:.8f}, {high:.8f}]"),
        ("Beta (95% CI)", "{beta:.9f} ({beta_low:.9f}-{beta_high:.9f})"),
        ("Beta [95% CI], discovery", "{beta:.9f} [{beta_low:.9f} to {beta_high:.9f}]"),
        ("Beta (SE)", "{beta:.7e} ({se:.7e})"),
    ],
)
def test_harmonise_reads_compound_effect_cells(name, template, variants, write_file):
    half_width = 1.959964 * variants["se"]
    table = variants.assign(
        beta_low=variants["beta"] - half_width, beta_high=variants["beta"] + half_width
    )
    fields = {"odds": "beta", "low": "beta_low", "high": "beta_high"}
    table = table.assign(**{ratio: np.exp(table[log]) for ratio, log in fields.items()})
    cells = [template.format(**row) for row in table.to_dict("records")]
    content = format_in_layout(variants, ALLELES).assign(**{name: cells})
    assert_same_effects(harmonise_test_file(write_file(content)).variants, variants, 1e-4)
    content.loc[399, name] = "about 3"
    with pytest.raises(InputError, match="'about 3' in column"):
        harmonise_test_file(write_file(content))


@pytest.mark.parametrize(
    "columns",
    [
        "beta={other_beta} se={other_se} p={other_p} beta_c={beta} se_c={se} p_c={p}",
        "b={other_beta} se={other_se} p={other_p} bC={beta} bC_se={se} pC={p}",
        "joint_beta={other_beta} joint_se={other_se} joint_pval={other_p} Z={z}",
        "z_men={other_z} z_women={z}",
        "beta={other_beta} se={other_se} z={z}",
        "beta={other_beta} se={other_se} p={other_p} z={z}",
        "beta={other_beta} se={other_se} p={other_p} gamma={beta} sigma={se} prob2={p}",
        "beta_x={minus} beta_y={beta} se={se} p={p}",
    ],
)
def test_several_analyses_raise_input_error_with_working_options(columns, variants, write_file):
    table = add_other_analysis(variants)
    path = write_file(format_in_layout(table, ALLELES + columns))
    with pytest.raises(InputError, match="2 sets of statistics") as raised:
        harmonise_test_file(path)
    first, second = parse_suggestions(raised.value)
    first_z = -variants["z"] if "{minus}" in columns else table["other_z"]
    for options, z in (first, first_z), (second, variants["z"]):
        actual = harmonise_test_file(path, variants, column=options).variants
        assert_same_effects(actual, variants.assign(z=z))


def test_explicit_effect_selects_its_own_se_p_and_frequency(variants, write_file):
    columns = (
        SITE + "ref={oa} alt={ea} af_meta=0.5 beta_meta={other_beta} se_meta={other_se} "
        "af_AFR={eaf} beta_AFR={beta} se_AFR={se} neglog10_pval_AFR={lp}"
    )
    path = write_file(format_in_layout(add_other_analysis(variants), columns))
    actual = harmonise_test_file(path, variants, column=["beta=beta_AFR"]).variants
    assert_same_effects(actual, variants)
    np.testing.assert_allclose(actual["eaf"], variants["eaf"], rtol=1e-6)


@pytest.mark.parametrize(
    ("columns", "effect_allele"),
    [
        ("A1={oa} A2={ea} A2_FREQ_cohort={eaf}", "A2"),
        ("REF={ea} ALT={oa} REF_AF={eaf}", "REF"),
        (
            "v={chrom}:{pos}:{oa}:{ea} variant={chrom}:{pos}:{oa}:{ea} allele1={oa} allele2={ea}",
            "allele2",
        ),
        ("REF={oa} ALT={ea} A1={oa} A2={ea}", "A2"),
        ("A1={oa} A2={ea} AF={eaf} PVAL={p} converged=TRUE", "A2"),
        ("alleles={oa}/{ea}", "alleles[2]"),
    ],
)
def test_conflicting_allele_evidence_raises_input_error(
    columns, effect_allele, variants, write_file
):
    path = write_file(format_in_layout(variants, SITE + columns + EFFECT))
    with pytest.raises(InputError, match="--column effect_allele="):
        harmonise_test_file(path)
    actual = harmonise_test_file(path, variants, column=[f"effect_allele={effect_allele}"]).variants
    assert_same_effects(actual, variants)
    if "{eaf}" in columns:
        np.testing.assert_allclose(actual["eaf"], variants["eaf"], atol=1e-6)


def test_slopes_for_minor_allele_raise_input_error(variants, write_file):
    minor = swap_alleles(variants, variants["eaf"] > 0.5)
    table = variants.assign(slope=minor["beta"], counted=minor["effect_allele"])
    columns = (
        "variant_id=chr{chrom}_{pos}_{oa}_{ea}_b38 af={maf} slope={slope} slope_se={se} x={counted}"
    )
    path = write_file(format_in_layout(table, columns))
    with pytest.raises(InputError, match="counted the minor allele"):
        harmonise_test_file(path, variants, fields=GENE)
    result = harmonise_test_file(path, variants, fields=GENE, column=["effect_allele=x", "eaf=af"])
    assert_same_effects(result.variants, variants)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ("hazard_ratio={original_odds} standard_error={se}", []),
        ("z={original_z}", []),
        ("z_score={original_z}", ["hm_code=hm_code"]),
        ("z_score={z}", ["hm_code=none"]),
        ("odds_ratio={odds} standard_error={se}", []),
    ],
)
def test_hm_code_inverts_columns_that_harmoniser_left(columns, options, variants, write_file):
    is_swapped = variants.index % 2 == 0
    original = swap_alleles(variants, is_swapped)
    table = variants.assign(
        code=np.where(is_swapped, 11, 10),
        original_z=original["z"],
        original_odds=np.exp(original["beta"]),
    )
    header = "chromosome={chrom} base_pair_location={pos} effect_allele={ea} other_allele={oa} "
    path = write_file(format_in_layout(table, header + "p_value={p} hm_code={code} " + columns))
    if options:
        with pytest.raises(InputError, match=options[0]):
            harmonise_test_file(path)
    assert_same_effects(harmonise_test_file(path, variants, column=options).variants, variants)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("SNP={rsid} A1={ea} A2={oa} Z={z} N={n} A1FREQ={eaf}", "not verified"),
        (SITE + "A1={ea} A2={oa} AF1={eaf} BETA={beta} SE={se}", "frequencies"),
        (SITE + "A1={ea} A2={oa} AF1={eaf} my_beta={beta} my_se={se}", "not verified"),
        (ALLELES + "other_allele_freq={oaf}" + EFFECT, "frequencies"),
        ("OneK1K", "not verified"),
    ],
)
def test_direction_is_verified_only_if_frequency_is_tied_to_effect(
    columns, expected, variants, write_file
):
    path = write_file(format_in_layout(variants.assign(gene="G"), columns))
    result = harmonise_test_file(path, variants)
    assert (result.qc.frequency_check, result.qc.direction_check) == ("agrees", expected)


_ROWS = add_other_analysis(simulate_variants(60))
_NAMES = {
    "chrom": ["chr", "CHROM", "#Chromosome"],
    "pos": ["pos", "BP", "Position"],
    "effect_allele": ["EA", "effect_allele", "TestedAllele"],
    "other_allele": ["NEA", "other_allele", "non_effect_allele"],
    "beta": ["beta", "Effect", "b", "logOR"],
    "se": ["se", "StdErr", "sebeta"],
    "z": ["z", "Zscore"],
    "p": ["p", "P-value", "pval"],
}
_AFFIXES = ["{}", "{}", "{}_meta", "ldl.{}", "all_inv_var_{}", "{}_2"]
_SOURCES = [
    ("beta", "se"),
    ("beta", "se", "p"),
    ("beta", "se", "z", "p"),
    ("beta", "p"),
    ("z", "p"),
    ("z",),
]


@st.composite
def draw_disguised_table(draw):
    """Return _ROWS with renamed, duplicated and reordered columns, and decoys.

    Also return whether the table has a duplicate or a decoy that makes an error acceptable.
    """

    def draw_name(field, affix):
        return affix.format(draw(st.sampled_from(_NAMES[field])))

    site_affix, affix, decoy_affix = (draw(st.sampled_from(_AFFIXES)) for _ in range(3))
    columns = [(draw_name(field, site_affix), _ROWS[field]) for field in list(_NAMES)[:4]]
    columns += [
        (draw_name(field, affix), _ROWS[field]) for field in draw(st.sampled_from(_SOURCES))
    ]
    required_count = len(columns)
    for name, values in draw(st.lists(st.sampled_from(columns), max_size=2)):
        columns.append((draw(st.sampled_from(["{}", "{}_copy", "{}.1"])).format(name), values))
    for field in draw(st.sets(st.sampled_from(["beta", "se", "z", "p"]))):
        columns.append((draw_name(field, decoy_affix), _ROWS[f"other_{field}"]))
    if draw(st.booleans()):
        columns.append((draw_name("beta", draw(st.sampled_from(_AFFIXES))), -_ROWS["beta"]))
    is_ambiguous = len(columns) > required_count
    for name in draw(st.sets(st.sampled_from(["info", "het_p", "distance", "gene_pos"]))):
        columns.append((name, _ROWS["eaf"] - (name == "distance") / 2))
    names, values = zip(*draw(st.permutations(columns)), strict=True)
    return pd.concat(values, axis=1, keys=names), is_ambiguous


@settings(max_examples=150, deadline=None, derandomize=True)
@given(case=draw_disguised_table())
def test_disguised_columns_yield_right_z_or_input_error(tmp_path_factory, case):
    table, is_ambiguous = case
    path = tmp_path_factory.mktemp("disguised") / "study.tsv"
    table.to_csv(path, sep="\t", index=False)
    try:
        actual = harmonise_test_file(path, _ROWS).variants
    except InputError:
        assert is_ambiguous
        return
    assert_same_effects(actual, _ROWS)


def test_qtl_advice_names_option_that_reaches_only_qtl_file(variants, write_file):
    gwas_path = write_file(variants)
    columns = ALLELES + "gene=G b1={other_beta} se1={other_se} b2={beta} se2={se}"
    qtl_path = write_file(format_in_layout(add_other_analysis(variants), columns))
    _, qtl = build_run_config(gwas_path, qtl_path, None, {}).studies
    with pytest.raises(InputError, match="--qtl-column beta=b2") as raised:
        qtl.map_columns()
    options = {"qtl_column": parse_suggestions(raised.value)[1]}
    gwas, qtl = build_run_config(gwas_path, qtl_path, None, options).studies
    assert [study.map_columns().columns["beta"] for study in (gwas, qtl)] == ["beta", "b2"]
