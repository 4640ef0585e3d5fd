"""A study on another build is rejected or lifted, and never yields an empty result silently."""

import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.annotation.chain import read_chain
from locusmith.genome.builds import CHROMOSOME_LENGTHS, Build
from locusmith.reference import panel_index
from locusmith.reference.builds import LANDMARKS
from locusmith_orchestrator.harmonising import harmonise_file
from tests.support.studies import (
    assert_same_effects,
    flip_strand,
    harmonise_test_file,
    replace_values,
    simulate_variants,
)

GRCH37_LENGTH, GRCH38_LENGTH = (
    CHROMOSOME_LENGTHS[Build.GRCH37]["7"],
    CHROMOSOME_LENGTHS[Build.GRCH38]["7"],
)


@pytest.fixture
def chain(write_file):
    """The first ten million bases, inverted."""
    header = f"chain 1 7 {GRCH37_LENGTH} + 0 {10**7} "
    header += f"7 {GRCH38_LENGTH} - {GRCH38_LENGTH - 10**7} {GRCH38_LENGTH} 1"
    return read_chain(write_file(f"{header}\n{10**7}\n", ".chain"))


@pytest.mark.parametrize("columns", [[], ["rsid"]])
@pytest.mark.parametrize("shift", [77, 200])
def test_shifted_positions_raise_input_error(shift, columns, variants, write_file):
    table = variants.assign(pos=variants["pos"] + shift).drop(columns=columns)
    with pytest.raises(InputError, match="does not match the panel"):
        harmonise_test_file(write_file(table), variants)


def test_sampled_build_check_matches_full_check(write_file, monkeypatch):
    monkeypatch.setattr("locusmith.ingest.harmonise.columns._MIN_ROWS_TO_SAMPLE", 100)
    monkeypatch.setattr(panel_index, "_SEARCH_BLOCK_SIZE", 300)
    variants = simulate_variants(2000)
    actual = harmonise_test_file(
        write_file(variants.sample(frac=1, random_state=0)), variants
    ).variants
    assert actual["panel_row"].tolist() == variants.index.tolist()
    with pytest.raises(InputError, match="1,999 of its 2,000 positions"):
        harmonise_test_file(write_file(variants.assign(pos=variants["pos"] + 200)), variants)


def test_chance_position_matches_with_other_alleles_are_rejected(variants, write_file):
    table = variants[:100].assign(pos=variants["pos"] + 77).drop(columns="rsid")
    panel = replace_values(variants, [0, 1, 2], effect_allele="A", other_allele="T")
    table = replace_values(
        table, [0, 1, 2], pos=variants["pos"], effect_allele="A", other_allele="G"
    )
    with pytest.raises(InputError, match="does not match the panel"):
        harmonise_test_file(write_file(table), panel)


def test_long_hit_list_outside_panel_requires_study_build(variants, write_file):
    hits = write_file(variants[["chrom", "pos"]][::10].assign(pos=variants["pos"] + 77, p=1e-9))
    with pytest.raises(InputError, match="--study-build"):
        harmonise_test_file(hits, variants)
    assert harmonise_test_file(hits, variants, study_build="GRCh38").qc.rows_used == 40


def test_chain_with_unknown_build_requires_study_build(variants, write_file, chain):
    hit = write_file("chrom\tpos\tp\n7\t1000\t1e-9\n")
    with pytest.raises(InputError, match="--study-build"):
        harmonise_test_file(hit, variants, chain=chain)
    assert (
        harmonise_test_file(hit, variants, chain=chain, study_build="GRCh37").variants["pos"][0]
        == 9_999_001
    )


def test_landmarks_identify_build_without_panel(variants, write_file):
    landmarks = pd.read_table(LANDMARKS)[:5]
    path = write_file(
        variants[:5].assign(
            chrom=landmarks["chrom"], pos=landmarks["GRCh37"], rsid=landmarks["rsid"]
        )
    )
    with pytest.raises(InputError, match=r"it is on GRCh37.*--chain"):
        harmonise_file(path, build="GRCh38")


def test_zero_based_positions_require_flag(variants, write_file):
    path = write_file(variants.assign(pos=variants["pos"] - 1))
    with pytest.raises(InputError, match="--zero-based"):
        harmonise_test_file(path, variants)
    assert_same_effects(harmonise_test_file(path, variants, zero_based=True).variants, variants)


def test_liftover_complements_alleles_and_preserves_signs(variants, write_file, chain):
    old = flip_strand(variants).assign(pos=10**7 + 1 - variants["pos"])
    old = replace_values(old, 0, pos=2 * 10**7).drop(columns="eaf")
    result = harmonise_test_file(write_file(old), variants, chain=chain)
    assert_same_effects(result.variants, variants[1:])
    assert result.qc.source_build == "GRCh37"
    assert result.qc.set_aside_reasons == "does not lift: 1"
    assert_same_effects(
        harmonise_test_file(write_file(variants), variants, chain=chain).variants, variants
    )


def test_rsids_missing_from_panel_raise_input_error(variants, write_file):
    with pytest.raises(InputError, match="a panel that has its rsIDs"):
        harmonise_test_file(
            write_file(variants.drop(columns=["chrom", "pos"])), variants.assign(rsid=".")
        )


def test_rsid_file_tolerates_few_ids_on_another_build(write_file):
    variants = simulate_variants()
    table = replace_values(
        variants.drop(columns=["chrom", "pos"]), [0, 1], rsid=["7:10_AT_A", "7:20_C_CA"]
    )
    assert_same_effects(harmonise_test_file(write_file(table), variants).variants, variants[2:])


@pytest.mark.parametrize("shared_count", [0, 1])
def test_short_hit_list_with_chance_overlap_requires_study_build(
    shared_count, variants, write_file
):
    hits = variants[["chrom", "pos"]][::40].assign(p=1e-9)
    hits.iloc[shared_count:, 1] += 77
    with pytest.raises(InputError, match=f"the panel has {shared_count} of its 10 positions"):
        harmonise_test_file(write_file(hits), variants)
    assert harmonise_test_file(write_file(hits), variants, study_build="GRCh38").qc.rows_used == 10


@pytest.mark.parametrize(
    ("positions", "rounded_line"),
    [
        (["22119195", "1.10E+08", "2.04E+08"], 3),
        (["812345", "1.09818e+08", "2.21192e+07"], 3),
        (["22119195", "110000000", "204000000", "130000000"], 3),
        (["22119195", "1.1e+07"], None),  # exact, as R writes it
        (["1e+05", "1.1e+07", *map(str, range(1001, 1300))], None),
        (["1.0981753E8", "1.09817531E8", "2.2119E7"], None),  # exact, as Java writes them
        (["1000", "2000", "110000000"], None),
    ],
)
def test_rounded_positions_raise_input_error(positions, rounded_line, write_file):
    path = write_file(pd.DataFrame({"chr": 1, "BP": positions, "p": 1e-9}))
    if rounded_line:
        with pytest.raises(InputError, match=f"line {rounded_line}: .* in column BP is rounded"):
            harmonise_file(path)
    else:
        assert sorted(harmonise_file(path)["pos"]) == sorted(map(float, positions))
