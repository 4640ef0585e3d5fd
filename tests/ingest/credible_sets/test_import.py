"""Import of externally computed credible sets in each layout."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.formats.annotation.chain import read_chain
from locusmith.formats.studies import credible_sets
from locusmith.formats.studies.credible_sets import CredibleSetFile, is_credible_set_file
from locusmith.formats.tabular.reader import TableFile
from locusmith.genome.builds import CHROMOSOME_LENGTHS, Build
from locusmith.ingest.credible_sets.tables import ingest_credible_sets
from locusmith.ingest.harmonise.pipeline import Target
from locusmith.ingest.study_file import StudyFile
from locusmith.settings.study import Kind, StudySettings
from locusmith.store.tables.finemap import CREDIBLE_SETS, SIGNALS
from locusmith.store.tables.study import STUDIES
from tests.support.signals import (
    GENE,
    make_lbf_table,
    make_peak_log_bf,
    run_through_stage,
    write_input_table,
)
from tests.support.studies import build_panel_index, simulate_variants

PLAIN = {"set": "s", "variant": ["1:5:A:G", "1:6:C:T", "1:7:G:A"], "pip": [0.06, 0.9, 0.04]}


def ingest_rows(directory, rows, kind=Kind.GWAS, *, panel=None, chain=None, **settings):
    path = write_input_table(directory, "f", rows)
    settings = StudySettings(**{"study_build": Build.GRCH38} | settings)
    assert is_credible_set_file(path, settings.column)
    study = StudyFile(path, "f", kind, settings=settings)
    tables = ingest_credible_sets(study, Target(Build.GRCH38, panel, chain))
    return {table.name: frame for table, frame in tables.items()}


def test_plain_table_is_ranked_by_posterior(tmp_path):
    members = ingest_rows(tmp_path, PLAIN)["credible_sets"]
    assert members["variant_id"].tolist() == ["1_6_C_T", "1_5_A_G", "1_7_G_A"]
    assert members["in_95"].tolist() == [True, True, False]
    assert members["posterior"].tolist() == pytest.approx([0.9, 0.06, 0.04])


def test_rows_without_set_or_probability_are_counted_separately(tmp_path):
    studies = ingest_rows(tmp_path, PLAIN | {"set": [1, 1, -1], "pip": [None, 0.9, 0.04]})[
        "studies"
    ]
    assert studies["set_aside_reasons"].item() == "in no set: 1; no probability: 1"


def test_summary_statistics_are_not_detected_as_sets(tmp_path):
    assert not is_credible_set_file(
        write_input_table(tmp_path, "f", {"locus": ["a"], "snp": "rs1", "p": 0.1})
    )


def test_set_numbers_restart_per_trait_region_and_chromosome(tmp_path):
    rows = {"trait": ["a", "a", "b", "b"], "cs": [1, 1, -1, 1], "chr": 1, "pos": 9, "pip": 1}
    tables = ingest_rows(tmp_path, rows | {"region": ["x", "y", "x", "x"]})
    assert tables["signals"]["locus_id"].tolist() == ["a|x_1", "a|y_1", "b|x_1"]
    assert tables["studies"]["set_aside_reasons"].item() == "in no set: 1"
    tables = ingest_rows(tmp_path, {"cs": 1, "chr": [1, 2], "pos": 9, "pip": 1})
    assert tables["signals"]["locus_id"].tolist() == ["chr1_1", "chr2_1"]


def test_finngen_counts_allele2_and_retains_regional_bayes_factors(tmp_path):
    rows = {"trait": "t", "region": "r", "chromosome": "chr1", "position": [5, 6, 7]}
    rows |= {"allele1": "T", "allele2": "C", "beta": 0.3, "se": 0.1, "prob": [0.1, 0.99, 0]}
    rows |= {"cs": [-1, 2, -1], "cs_specific_prob": [None, 0.98, None], "low_purity": [None, 1, 0]}
    tables = ingest_rows(tmp_path, rows | {"lbf_variable1": 0, "lbf_variable2": [1, 9, 2]})
    (member,) = tables["credible_sets"].itertuples()
    assert (member.effect_allele, member.posterior, member.pip) == ("C", 0.98, 0.99)
    (factors,) = tables["bayes_factors"].itertuples()
    assert factors.log_bf.tolist() == [1, 9, 2]
    assert factors.beta == pytest.approx([-0.3] * 3)
    assert "imported_low_purity" in tables["signals"]["flag_codes"].item()


def test_null_effects_are_dropped_and_missing_gene_is_noted(tmp_path):
    effects = make_peak_log_bf(3), np.zeros(300), make_peak_log_bf(9, 5)
    rows = pd.concat([make_lbf_table(*effects), make_lbf_table(*effects, trait="protein")])
    tables = ingest_rows(tmp_path, rows, Kind.PQTL)
    assert tables["signals"]["locus_id"].tolist() == [f"{GENE}|L1", "protein|L1"]
    assert tables["signals"]["gene_id"].fillna("").tolist() == [GENE, ""]
    assert "sets_without_gene" in set(tables["notes"]["code"])


def test_duplicates_are_removed_and_reciprocal_indels_retained(tmp_path):
    variants = ["1_5_A_AT", "1_5_AT_A", "1_5_AT_A"]
    rows = {"set": "s", "variant": variants, "rsid": ["rs1", "rs2", "rs3"], "pip": [0.3, 0.7, 0.7]}
    assert ingest_rows(tmp_path, rows)["credible_sets"]["rsid"].tolist() == ["rs2", "rs1"]


def test_open_targets_studies_retain_their_kinds(tmp_path):
    member = {"variantId": "23_5_A_G", "posteriorProbability": 1.0, "beta": 1.0}
    locus = [member | {"standardError": 0.1}]
    sets = {
        "studyLocusId": ["a", "b", "c", "d"],
        "studyId": ["GCST1", f"GTEx_ge_liver_{GENE}", "GTEx_txrev_lung", "GCST2"],
        "studyType": ["gwas", "sceqtl", "tuqtl", "gwas"],
        "finemappingMethod": ["pics", "SuSie", "SuSie", "pics"],
        "qualityControls": [["top hit"], [], None, []],
        "locus": [locus, locus, locus, None],
    }
    pd.DataFrame(sets).to_parquet(path := tmp_path / "ot.parquet")
    store = run_through_stage("coloc", path, out=tmp_path / "store")
    pairs = store.table("colocalisations")
    assert pairs["signal_id"].tolist() == ["ot:GCST1|a"] * 2
    assert set(pairs["flag_codes"]) == {"imported;imported_pics"}
    assert pairs["other_kind"].tolist() == ["eqtl", "sqtl"]
    assert pairs.loc[0, ["gene_id", "chrom", "grade"]].tolist() == [GENE, "X", "C"]
    assert store.table("studies")["rows_set_aside"].item() == 1


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        (PLAIN | {"pip": [6, 90, 4]}, "between 0 and 1"),
        (PLAIN | {"variant": ["rs1", "rs2", "rs3"]}, "An rsID alone"),
        (PLAIN | {"pos_grch37": [5, 6, 7]}, "it is on GRCh37"),
        (PLAIN | {"variant": [f"1_{i}_A_G_b37" for i in (5, 6, 7)]}, "it is on GRCh37"),
        (PLAIN | {"pos": [5, 6, 50_000_000]}, "spans 50 Mb"),
        (PLAIN | {"ea": "A" * 200_000}, "exceeds the limit"),
        (PLAIN | {"set": -1}, "no credible set"),
    ],
)
def test_invalid_sets_raise_input_error(tmp_path, rows, expected_message):
    study_build = None if "GRCh37" in expected_message else Build.GRCH38
    with pytest.raises(InputError, match=expected_message):
        ingest_rows(tmp_path, rows, study_build=study_build)


@pytest.mark.parametrize("scattered", [False, True])
def test_batched_reading_matches_full_reading(tmp_path, monkeypatch, scattered):
    rows = pd.concat(
        make_lbf_table(make_peak_log_bf(i), make_peak_log_bf(9 + i), trait=f"t{i}")
        for i in range(6)
    )
    expected = ingest_rows(tmp_path, rows)
    read = TableFile.iter_batches

    def read_small_batches(*arguments):
        return (b.slice(i, 250) for b in read(*arguments) for i in range(0, len(b), 250))

    monkeypatch.setattr(TableFile, "iter_batches", read_small_batches)
    monkeypatch.setattr(credible_sets, "_MIN_BATCH_ROWS", 200)
    file = CredibleSetFile(tmp_path / "f.tsv", (), Build.GRCH38)
    assert len(list(file.iter_batches(by_trait=True))) > 3
    tables = ingest_rows(tmp_path, rows.sort_values("variant") if scattered else rows)
    for table in SIGNALS, CREDIBLE_SETS, STUDIES:
        columns = table.schema.names
        pd.testing.assert_frame_equal(tables[table.name][columns], expected[table.name][columns])


def test_unknown_build_requires_study_build_or_a_matching_panel(tmp_path):
    variants = simulate_variants()
    rows = variants.loc[:2, ["chrom", "pos"]].assign(cs=1, pip=[0.5, 0.3, 0.2])
    panel = build_panel_index(variants)
    with pytest.raises(InputError, match=r"f\.tsv: its build is unknown.*--study-build GRCh38"):
        ingest_rows(tmp_path, rows, study_build=None)
    with pytest.raises(InputError, match="the panel has 0 of its 3 positions"):
        ingest_rows(tmp_path, rows.assign(pos=rows["pos"] + 77), study_build=None, panel=panel)
    studies = ingest_rows(tmp_path, rows, study_build=None, panel=panel)["studies"]
    assert studies["source_build"].item() == "GRCh38"


def test_study_build_chain_zero_based_and_column_apply_to_sets(tmp_path):
    old_length, new_length = (CHROMOSOME_LENGTHS[build]["7"] for build in Build)
    header = f"chain 1 7 {old_length} + 0 1000 7 {new_length} + 500 1500 1"
    (chain_path := tmp_path / "lift.chain").write_text(f"{header}\n1000\n")
    rows = {"group": 1, "chr": 7, "start": [10, 21], "a1": "A", "a2": "G", "weight": [0.7, 0.3]}
    options = {"study_build": Build.GRCH37, "zero_based": True}
    options["column"] = ("set_id=group", "posterior=weight", "pos=start", "effect_allele=a2")
    with pytest.raises(InputError, match=r"it is on GRCh37.*--chain"):
        ingest_rows(tmp_path, rows, **options)
    members = ingest_rows(tmp_path, rows, chain=read_chain(chain_path), **options)["credible_sets"]
    assert members["variant_id"].tolist() == ["7_511_A_G", "7_522_A_G"]
    assert members["posterior"].tolist() == [0.7, 0.3]


@pytest.mark.parametrize(
    ("set_ids", "posteriors", "expected_ids"),
    [
        ([1, 0, 0, 0], [0.96, 0.02, 0.01, 0.01], ["1"]),
        ([1, 0, 0, 0], [0.96, 0.5, 0.5, 1e-6], ["1"]),  # adds up to 1, but is not minimal
        ([1, 0, 0, 0], [0.96, 0.5, 0.4, 0.06], ["0", "1"]),
        ([1, 0, 0, -1], [0.96, 0.3, 0.2, 0.01], ["0", "1"]),
    ],
)
def test_set_zero_is_no_set_unless_sets_are_numbered_from_zero(
    tmp_path, set_ids, posteriors, expected_ids
):
    rows = {"cs": set_ids, "chr": 1, "pos": [5, 6, 7, 8], "pip": posteriors}
    assert ingest_rows(tmp_path, rows)["signals"]["locus_id"].tolist() == expected_ids


def test_restarting_set_numbers_are_rejected_until_the_region_is_named(tmp_path):
    rows = {"cs": 1, "chr": 1, "pos": [5, 6, 3_000_001], "pip": [0.6, 0.4, 1], "note": "x"}
    with pytest.raises(InputError, match=r"add up to 2\.00.*over 1 Mb apart"):
        ingest_rows(tmp_path, rows)
    assert len(ingest_rows(tmp_path, rows, column=("region=none",))["signals"]) == 1
    rows |= {"pos": [5, 6, 7], "block": ["a", "a", "b"]}
    with pytest.raises(InputError, match="--column region=block"):
        ingest_rows(tmp_path, rows)
    signals = ingest_rows(tmp_path, rows, column=("region=block",))["signals"]
    assert signals["locus_id"].tolist() == ["a_1", "b_1"]


def test_allele1_that_ids_list_as_ref_is_not_assumed_to_be_counted(tmp_path):
    rows = {"allele1": ["A"], "allele2": "G", "beta": 0.3, "se": 0.1, "prob": 1, "cs": 1}
    with pytest.raises(InputError, match="--column effect_allele=allele2"):
        ingest_rows(tmp_path, rows | {"id": "1:5:A:G"})
    early_finngen = ingest_rows(tmp_path, rows | {"v": "1:5:A:G", "region": "r"}, study_build=None)
    explicit = ingest_rows(tmp_path, rows | {"id": "1:5:A:G"}, column=("effect_allele=allele2",))
    for tables in early_finngen, explicit:
        (member,) = tables["credible_sets"].itertuples()
        assert (member.effect_allele, member.other_allele, member.beta) == ("G", "A", 0.3)


def test_rounded_positions_of_sets_are_rejected(tmp_path):
    with pytest.raises(InputError, match=r"line 3: the position 1\.10E\+08 in column pos"):
        ingest_rows(tmp_path, {"cs": [1, 2], "chr": 1, "pos": ["1234567", "1.10E+08"], "pip": 1})
