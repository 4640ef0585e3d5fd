"""Identification of the effect allele, and matching of rows to panel variants."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from tests.support.studies import (
    ALLELES,
    assert_same_effects,
    flip_strand,
    format_in_layout,
    harmonise_test_file,
    is_palindromic,
    replace_values,
    swap_alleles,
)

SITE = "chr={chrom} pos={pos} beta={beta} se={se} "


@pytest.mark.parametrize(
    "alleles",
    ["A1={ea} A2={oa}", "A0={oa} A1={ea}", "REF={oa} ALT={ea}", "REF={first} ALT={last} EA={ea}"],
)
def test_effect_allele_defaults_to_a1_then_alt(alleles, variants, write_file):
    assert_same_effects(
        harmonise_test_file(write_file(format_in_layout(variants, SITE + alleles))).variants,
        variants,
    )


@pytest.mark.parametrize(
    "alleles",
    [
        "alleleA={oa} alleleB={ea}",
        "major_allele={oa} minor_allele={ea}",
        "A1={oa} my_risk_allele={ea}",
    ],
)
def test_ambiguous_allele_header_raises_input_error(alleles, variants, write_file):
    path = write_file(format_in_layout(variants, SITE + alleles))
    with pytest.raises(InputError, match="--column effect_allele="):
        harmonise_test_file(path)
    other, effect = (column.split("=")[0] for column in alleles.split())
    result = harmonise_test_file(path, column=[f"effect_allele={effect}", f"other_allele={other}"])
    assert_same_effects(result.variants, variants)


def test_explicit_effect_allele_inverts_a1_frequency(variants, write_file):
    path = write_file(format_in_layout(variants, SITE + "A1={oa} A2={ea} A1FREQ={oaf}"))
    result = harmonise_test_file(path, variants, column=["effect_allele=A2"])
    assert_same_effects(result.variants, variants)
    np.testing.assert_allclose(result.variants["eaf"], variants["eaf"], atol=1e-6)
    # A1's frequency would have agreed with either choice.
    assert result.qc.direction_check == "not verified"


def test_qassoc_does_not_infer_effect_allele_from_id(variants, write_file):
    table = format_in_layout(variants, SITE + "SNP={chrom}:{pos}:{first}:{last} NMISS={n}")
    with pytest.raises(InputError, match="Supply the effect allele"):
        harmonise_test_file(write_file(table), variants)


def test_allele_swap_inverts_beta_z_and_frequency(variants, write_file):
    actual = harmonise_test_file(
        write_file(swap_alleles(variants, variants.index % 2 == 0)), variants
    ).variants
    assert_same_effects(actual, variants)
    np.testing.assert_allclose(actual[["beta", "eaf"]], variants[["beta", "eaf"]], atol=1e-6)


def swap_allele_labels(variants, row_indices=slice(None)):
    return replace_values(
        variants,
        row_indices,
        effect_allele=variants["other_allele"],
        other_allele=variants["effect_allele"],
    )


@pytest.mark.parametrize("step", [1, 2])
def test_inverted_frequencies_raise_input_error(step, variants, write_file):
    with pytest.raises(InputError, match=r"maf=eaf.*effect_allele=other_allele"):
        harmonise_test_file(
            write_file(swap_allele_labels(variants, variants.index % step == 0)), variants
        )


@pytest.mark.parametrize(
    ("layout", "frequency_options", "effect_options"),
    [
        ("GWAS-VCF", ["eaf=none"], ["effect_allele=REF"]),
        ("fastGWA", ["maf=AF1"], ["effect_allele=A2", "eaf=AF1"]),
    ],
)
def test_suggested_column_options_fix_inverted_frequencies(
    layout, frequency_options, effect_options, variants, write_file
):
    for corrupted, remedy in (
        (variants.assign(eaf=1 - variants["eaf"]), frequency_options),
        (swap_allele_labels(variants), effect_options),
    ):
        path = write_file(format_in_layout(corrupted, layout))
        with pytest.raises(InputError, match=" --column ".join(remedy)):
            harmonise_test_file(path, variants)
        assert_same_effects(harmonise_test_file(path, variants, column=remedy).variants, variants)


def test_known_hits_confirm_or_reject_direction(variants, write_file):
    known_hits = write_file(variants[variants["z"].abs() > 3])
    result = harmonise_test_file(
        write_file(variants.assign(eaf=1 - variants["eaf"])), variants, known_hits=known_hits
    )
    assert result.qc.direction_check == "known hits"
    assert_same_effects(result.variants, variants)
    with pytest.raises(InputError, match=r"only 0 of \d+ known hits"):
        harmonise_test_file(
            write_file(variants.assign(beta=-variants["beta"], z=-variants["z"])),
            variants,
            known_hits=known_hits,
        )


@pytest.mark.parametrize(
    ("frequency", "frequency_check", "direction"),
    [
        ("eaf={eaf}", "agrees", "frequencies"),
        ("", "not checked", "not verified"),
        ("eaf={maf}", "always minor", "not verified"),
        ("maf={maf}", "minor allele's agrees", "not verified"),
        ("eaf={drifted}", "differs", "not verified"),
    ],
)
def test_frequency_check_classifies_frequency_column(
    frequency, frequency_check, direction, variants, write_file
):
    # Balding-Nichols drift, as between continents.
    drifted = np.random.default_rng(1).beta(4 * variants["eaf"], 4 * (1 - variants["eaf"]))
    table = format_in_layout(
        variants.assign(drifted=drifted), SITE + "EA={ea} NEA={oa} " + frequency
    )
    result = harmonise_test_file(write_file(table), variants)
    assert (result.qc.frequency_check, result.qc.direction_check) == (frequency_check, direction)
    assert result.variants["eaf"].notna().any() == (frequency_check in ("agrees", "differs"))
    if frequency_check != "differs":
        assert_same_effects(result.variants, variants)


def test_palindromes_follow_file_strand_without_frequencies(variants, write_file):
    for table in (variants, flip_strand(variants)):
        assert_same_effects(
            harmonise_test_file(write_file(table.drop(columns="eaf")), variants).variants, variants
        )


@pytest.mark.parametrize("only_palindromes", [False, True])
def test_mixed_strands_exclude_palindromes_with_uninformative_frequency(
    only_palindromes, variants, write_file
):
    palindrome = is_palindromic(variants)
    table = flip_strand(variants, (variants.index % 2 == 0) & (palindrome | (not only_palindromes)))
    is_ambiguous = palindrome & variants["eaf"].between(0.4, 0.6)
    result = harmonise_test_file(write_file(table), variants)
    assert_same_effects(result.variants, variants[~is_ambiguous])
    assert result.qc.set_aside_reasons == f"palindromic, strand unknown: {is_ambiguous.sum()}"


def test_sporadic_frequency_errors_do_not_flip_palindromes(variants, write_file):
    table = variants.assign(eaf=variants["eaf"].mask(variants.index % 10 == 0, 1 - variants["eaf"]))
    assert_same_effects(harmonise_test_file(write_file(table), variants).variants, variants)


def test_single_reversed_snp_does_not_flip_palindromic_hits(variants, write_file):
    pair = variants.groupby(is_palindromic(variants)).head(1).assign(z=8.0)
    table = flip_strand(pair, ~is_palindromic(pair))[["chrom", "pos", *ALLELES, "z"]]
    actual = harmonise_test_file(write_file(table), variants).variants
    assert (actual["z_source"] == "unsigned p").tolist() == is_palindromic(pair).tolist()


def insert_indel(variants, effect="TGTG", other="T", eaf=0.1):
    return replace_values(variants, 5, effect_allele=effect, other_allele=other, eaf=eaf)


@pytest.mark.parametrize(
    ("effect", "other", "eaf", "sign"),
    [
        ("TGTG", "T", np.nan, 1),
        ("TGTGCA", "TCA", 0.1, 1),
        ("T", "TGTG", 0.9, -1),
        ("I", "D", 0.1, 1),
        ("T", "TGTG", 0.1, None),
        ("T", "TGTG", np.nan, None),
    ],
)
def test_indel_is_swapped_only_if_frequency_agrees(effect, other, eaf, sign, variants, write_file):
    actual = harmonise_test_file(
        write_file(insert_indel(variants, effect, other, eaf)), insert_indel(variants)
    ).variants.loc[5]
    assert actual["panel_row"] == (5 if sign else -1)
    if sign:
        assert actual["effect_allele"] == "TGTG"
        assert actual["z"] == pytest.approx(sign * variants["z"][5])


def test_reciprocal_indels_remain_distinct(variants, write_file):
    deletion = insert_indel(variants, "T", "TGTG", 0.3).loc[[5]].assign(beta=0.0, p=1.0)
    actual = harmonise_test_file(
        write_file(pd.concat([deletion, insert_indel(variants)])), insert_indel(variants)
    ).variants
    pair = actual[actual["pos"] == variants["pos"][5]].set_index("effect_allele")
    assert pair["panel_row"].to_dict() == {"TGTG": 5, "T": -1}
    assert pair["variant_key"].is_unique


@pytest.mark.parametrize(
    ("shift", "alleles", "rsid", "matches"),
    [
        (1, ("CAGC", "C"), None, True),
        (8, ("AGCA", "A"), "rs900000005", True),
        (8, ("AGCA", "A"), None, False),
        (1, ("CTTC", "C"), "rs900000005", False),
    ],
)
def test_indel_in_repeat_is_left_aligned(shift, alleles, rsid, matches, variants, write_file):
    panel = insert_indel(variants, "TCAG", "T")  # of the sequence T CAG CAG CAG
    table = replace_values(
        insert_indel(variants, *alleles), 5, pos=variants["pos"][5] + shift, rsid=rsid
    )
    assert_same_effects(
        harmonise_test_file(write_file(table), panel).variants, panel if matches else table
    )


@pytest.mark.parametrize("columns", [[], ["chrom", "pos"]])
def test_multiallelic_site_yields_separate_variants(columns, variants, write_file):
    variants = replace_values(
        variants, [5, 6], pos=variants["pos"][5], rsid="rs5", other_allele="A"
    )
    variants = replace_values(variants, [5, 6], effect_allele=["C", "G"])
    actual = harmonise_test_file(write_file(variants.drop(columns=columns)), variants).variants
    assert_same_effects(actual.sort_values("panel_row"), variants)


def test_duplicates_collapse_and_conflicts_are_excluded(variants, write_file):
    conflicting = variants.loc[[9]].assign(beta=9 * variants["se"][9], p=2e-19)
    result = harmonise_test_file(
        write_file(pd.concat([variants, swap_alleles(variants.loc[[3]]), conflicting])), variants
    )
    assert_same_effects(result.variants, variants.drop(9))
    assert result.qc.set_aside_reasons == "repeated: 1; conflicting duplicates: 2"
    assert result.excluded_hits["rsid"].tolist() == [variants["rsid"][9]]


def test_hit_list_retains_strongest_duplicate_unless_signs_differ(variants, write_file):
    hits = variants.loc[[1, 1, 2, 2, 3], ["chrom", "pos", *ALLELES]].assign(z=[6, 9, 7, -8, 6])
    result = harmonise_test_file(write_file(hits))
    assert result.variants["z"].tolist() == [9, 6]
    assert result.excluded_hits["pos"].tolist() == [variants["pos"][2]] * 2
