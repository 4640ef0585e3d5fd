"""Invalid input exits with status 2 and a message that names the file, and writes no store."""

import pandas as pd
import pytest

from locusmith.store.reader import Store
from locusmith_orchestrator import run
from tests.support.cli import run_cli
from tests.support.stores import assert_same_tables


def omit_file(dataset_directory, path):
    return "no such file"


def write_invalid_header(dataset_directory, path):
    path.write_text("alpha\tgamma\n1\t2\n")
    return "header"


def write_variants_outside_panel(dataset_directory, path):
    variants = pd.read_table(dataset_directory / "simulated_trait_1.tsv.gz").drop(columns="rsid")
    variants["base_pair_location"] += 50_000_000
    variants.to_csv(path, sep="\t", index=False)
    return "panel"


@pytest.mark.parametrize(
    "corrupt_input", [omit_file, write_invalid_header, write_variants_outside_panel]
)
def test_run_rejects_invalid_study(corrupt_input, dataset_directory, references, tmp_path):
    path, out = tmp_path / "study.tsv", tmp_path / "store"
    expected_text = corrupt_input(dataset_directory, path)
    message = run_cli("run", path, out=out, status=2, **references).stderr
    assert str(path) in message
    assert expected_text in message.replace(str(path), "")
    assert not out.exists()


def test_export_rejects_missing_store(tmp_path):
    assert "no finished" in run_cli("export", tmp_path, "signals", status=2).stderr


@pytest.mark.parametrize("corrupt_input", [omit_file, write_variants_outside_panel])
def test_config_run_publishes_valid_studies_after_failure(
    corrupt_input, dataset_directory, references, tmp_path
):
    invalid_path, valid_path, config = (
        tmp_path / "invalid.tsv",
        dataset_directory / "simulated_trait_1.tsv.gz",
        tmp_path / "s.yaml",
    )
    expected_text = corrupt_input(dataset_directory, invalid_path)
    config.write_text(f"studies:\n- file: {invalid_path}\n- file: {valid_path}\n")
    process = run_cli("run", config=config, out=tmp_path / "store", status=2, **references)
    assert expected_text in process.stderr.rpartition(str(invalid_path))[2]
    assert_same_tables(
        Store(tmp_path / "store"), run(valid_path, out=tmp_path / "alone", **references)
    )
