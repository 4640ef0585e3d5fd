"""Tests of the export of Open Targets' four datasets."""

import numpy as np
import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.steps.exports.api import export
from locusmith.steps.exports.open_targets import DATASET_SCHEMAS
from tests.support.signals import (
    make_lbf_table,
    make_peak_log_bf,
    run_through_stage,
    write_input_table,
)


def export_datasets(store, directory, **options):
    export(store, format="open-targets", out=directory, **options)
    return [pd.read_parquet(directory / name) for name in DATASET_SCHEMAS]


@pytest.mark.parametrize("study_ids", [(), ["simulated_trait_1"], ["simulated_tissue_1"]])
def test_open_targets_ids_join_across_datasets(store, tmp_path, study_ids):
    sets, studies, pairs, predictions = export_datasets(store, tmp_path, study=study_ids)
    assert sets["studyLocusId"].is_unique
    assert studies["studyId"].is_unique
    assert set(sets["studyId"]) <= set(studies["studyId"])
    referenced_ids = {
        *pairs["leftStudyLocusId"],
        *pairs["rightStudyLocusId"],
        *predictions["studyLocusId"],
    }
    assert len(pairs)
    assert referenced_ids <= set(sets["studyLocusId"])
    assert (studies["geneId"].isna() == (studies["studyType"] == "gwas")).all()


def test_open_targets_marks_study_with_unverified_direction(store, tmp_path):
    path = write_input_table(tmp_path, "sets", {"set": [1], "variant": "1_5_A_G", "pip": 1})
    unverified = run_through_stage("finemap", path, out=tmp_path / "store")
    for name, source, expected_count in ("sets", unverified, 1), ("full", store, 0):
        _, studies, *_ = export_datasets(source, tmp_path / name)
        assert set(studies.query("studyType == 'gwas'")["qualityControls"].map(len)) == {
            expected_count
        }


def test_open_targets_values_match_store(store, tmp_path):
    sets, _, pairs, predictions = export_datasets(store, tmp_path)
    signals, scores = store.table("signals"), store.table("gene_scores")
    assert sets["variantId"].tolist() == signals["lead_variant_id"].tolist()
    assert sets["locus"].map(len).tolist() == signals["set_size"].tolist()
    log10_p = np.log10(sets["pValueMantissa"]) + sets["pValueExponent"]
    np.testing.assert_allclose(-log10_p, signals["neg_log10_p"], atol=1e-4)
    stored_pairs = store.table("colocalisations")
    assert pairs["h4"].tolist() == stored_pairs["h4"].tolist()
    assert (pairs["betaRatioSignAverage"] == 1).tolist() == (
        stored_pairs["direction"] == "same"
    ).tolist()
    assert predictions["score"].tolist() == scores["probability"].tolist()
    features = {entry["name"]: entry["value"] for entry in predictions["features"].iloc[-1]}
    assert features == pytest.approx(scores.iloc[-1][list(features)].to_dict())
    assert "dist_tss" in features
    assert "pops" not in features


def test_gentropy_4_ids_join_and_each_table_needs_the_other(store, tmp_path):
    paths = export(store, format="gentropy-4", out=tmp_path).paths
    sets, members, _, pairs, predictions = map(pd.read_parquet, paths)
    assert set(members["credibleSetId"]) == set(sets["id"])
    assert {*pairs["leftLocusId"], *pairs["rightLocusId"], *predictions["credibleSetId"]} <= set(
        sets["id"]
    )
    assert set(sets["leadVariantId"]) <= set(members["variantId"])
    paths[0].unlink()
    with pytest.raises(InputError, match="also needs its credible_set table"):
        run_through_stage("finemap", paths[1], out=tmp_path / "store")


@pytest.mark.parametrize(
    ("export_format", "index"), [("open-targets", 0), ("gentropy-4", 0), ("gentropy-4", 1)]
)
def test_open_targets_credible_sets_round_trip(store, tmp_path, export_format, index):
    path = export(store, "credible_set", format=export_format, out=tmp_path).paths[index]
    reimported = run_through_stage("finemap", path, out=tmp_path / "store")
    actual, expected = (
        source_store.table("credible_sets").query("in_95").sort_values(["variant_id", "beta"])
        for source_store in (reimported, store)
    )
    assert actual["variant_id"].tolist() == expected["variant_id"].tolist()
    np.testing.assert_allclose(actual[["posterior", "beta"]], expected[["posterior", "beta"]], 1e-6)


def test_open_targets_excludes_and_counts_untestable_pairs(tmp_path):
    gwas = write_input_table(tmp_path, "g", make_lbf_table(make_peak_log_bf(10))[:280])
    qtl = write_input_table(
        tmp_path, "q", make_lbf_table(make_peak_log_bf(10), make_peak_log_bf(290))
    )
    store = run_through_stage("coloc", gwas, qtl, out=tmp_path / "store")
    result = export(store, "colocalisation", format="open-targets", out=tmp_path)
    assert "1 untestable pairs are excluded." in result.notes
    assert pd.read_parquet(result.paths[0])["rightStudyLocusId"].str.endswith("L1").tolist() == [
        True
    ]


def test_open_targets_orients_alleles_and_effects_to_fasta(tmp_path):
    variants = ["1_1_A_G", "1_2_T_C", "1_3_GT_G", "1_5_AC_A"]
    rows = {"set": 1, "variant": variants, "pip": [0.4, 0.3, 0.2, 0.1], "beta": 0.5, "se": 0.1}
    store = run_through_stage(
        "finemap", write_input_table(tmp_path, "g", rows), out=tmp_path / "store"
    )
    (fasta := tmp_path / "genome.fa").write_text(">chr1\nacgt\nAA\n")
    (locus,) = export_datasets(store, tmp_path, fasta=fasta)[0]["locus"]
    actual = {entry["variantId"]: entry["beta"] for entry in locus}
    assert actual == {"1_1_A_G": 0.5, "1_2_C_T": -0.5, "1_3_GT_G": 0.5, "1_5_A_AC": -0.5}
    fasta.write_text(">chr2\nACGTAA\n")
    with pytest.raises(InputError, match="neither allele of 4"):
        export_datasets(store, tmp_path, fasta=fasta)
