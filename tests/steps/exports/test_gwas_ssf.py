"""Tests of the GWAS-SSF export, including a round trip through harmonisation."""

import hashlib

import numpy as np
import pandas as pd
import pytest
import yaml

from locusmith.errors import InputError
from locusmith.steps.exports.api import export
from locusmith.steps.exports.p_values import compute_p_mantissa_and_exponent
from locusmith_orchestrator.harmonising import harmonise_file
from tests.support.signals import run_through_stage, write_input_table

REQUIRED = ["chromosome", "base_pair_location", "effect_allele", "other_allele", "beta"]
REQUIRED += ["standard_error", "effect_allele_frequency", "p_value"]
SITE = ["chrom", "pos", "effect_allele", "other_allele"]


@pytest.fixture(scope="module")
def gwas(dataset_directory):
    return harmonise_file(
        dataset_directory / "simulated_trait_1.tsv.gz",
        ld=dataset_directory / "panel",
        build="GRCh38",
    )


def run_and_export(directory, dataset_directory, rows, study=None, **options):
    file = write_input_table(directory, "g", rows)
    store = run_through_stage(
        "finemap", file, ld=dataset_directory / "panel", out=directory / "store", **study or {}
    )
    result = export(store, format="gwas-ssf", out=directory / "out.tsv", **options)
    return pd.read_table(result.paths[0]), yaml.safe_load(result.paths[1].read_text()), result.notes


def test_gwas_ssf_round_trips_study(store, dataset_directory, gwas, tmp_path):
    path, metadata_path = export(store, format="gwas-ssf", out=tmp_path).paths
    assert pd.read_table(path).columns[:8].tolist() == REQUIRED
    reimported = harmonise_file(path, ld=dataset_directory / "panel", build="GRCh38")
    pd.testing.assert_frame_equal(reimported, gwas, rtol=1e-6)
    metadata = yaml.safe_load(metadata_path.read_text())
    assert metadata["data_file_md5sum"] == hashlib.md5(path.read_bytes()).hexdigest()
    assert metadata["data_file_name"] == "simulated_trait_1.tsv.gz"
    assert metadata["trait_description"] == ["simulated trait 1"]


def test_gwas_ssf_derives_standardised_effects_from_z(dataset_directory, gwas, tmp_path):
    counts = {"cases": 50_000, "controls": 150_000, "ancestry": "EUR"}
    actual, metadata, notes = run_and_export(
        tmp_path, dataset_directory, gwas[[*SITE, "z"]], counts
    )
    np.testing.assert_allclose(actual["beta"] / actual["standard_error"], gwas["z"], 1e-6)
    assert actual[REQUIRED].notna().all(axis=None)
    assert "n" not in actual
    assert metadata["samples"][0]["sample_size"] == 200_000
    assert metadata["samples"][0]["sample_ancestry_category"] == ["European"]
    assert len(notes) == 3
    assert "not verified" in metadata["author_notes"]
    assert "panel's allele frequency" in metadata["author_notes"]
    assert "standardised scale" in metadata["author_notes"]


def test_gwas_ssf_excludes_or_keeps_incomplete_rows(dataset_directory, gwas, tmp_path):
    rows = gwas[[*SITE, "beta", "se"]]
    rows = pd.concat([rows, rows[:3].assign(pos=[1, 2, 3])])
    actual, _, notes = run_and_export(tmp_path, dataset_directory, rows)
    assert len(actual) == len(gwas)
    assert any(note.startswith("3 rows are excluded") for note in notes)
    actual, _, _ = run_and_export(tmp_path, dataset_directory, rows, keep_incomplete=True)
    assert actual["effect_allele_frequency"].isna().sum() == 3


def test_gwas_ssf_rejects_z_without_sample_size(dataset_directory, gwas, tmp_path):
    with pytest.raises(InputError, match="again with --n"):
        run_and_export(tmp_path, dataset_directory, gwas[[*SITE, "z"]])
    assert not (tmp_path / "out.tsv").exists()


def test_p_mantissa_and_exponent_avoid_underflow():
    mantissa, exponent = compute_p_mantissa_and_exponent([0, 1e-9, 1.959964, -40])
    assert mantissa.tolist() == [1, 1, 5, 7.3118]
    assert exponent.tolist() == [0, 0, -2, -350]
