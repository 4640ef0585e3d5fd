"""A store and a trained model written by Locusmith 0.1.0 open completely in this version.

`format_1.tar.xz` contains simulated data only and must never be regenerated:

- `inputs/`: a simulated dataset. `studies.yaml` lists every study except `simulated_trait_2`.
- `store/`: the result of `locusmith run --config inputs/studies.yaml`, in store format 1.
- `model.json`: trained by `l2g train --feature twas_neg_log10_p` on `scores.tsv`, with true labels.
- `expected/`: every public table, and the model's scores, as that release read them.
"""

import tarfile
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from locusmith.store.reader import Store
from locusmith.store.transaction import StoreTransaction
from locusmith_orchestrator import run
from locusmith_orchestrator.store_operations import repair_store
from tests.support.cli import read_cli_table
from tests.support.stores import assert_same_tables


@pytest.fixture
def release_directory(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def assert_released_tables(release_directory):
    store = Store(release_directory / "store")
    paths = sorted(release_directory.glob("expected/*.parquet"))
    assert len(paths) == 18
    for path in paths:
        expected = pd.read_parquet(path)
        actual = store.table(path.stem)[expected.columns]
        assert_frame_equal(actual, expected, check_exact=True, obj=path.stem)


def test_store_reads_every_released_table(release_directory):
    assert_released_tables(release_directory)


def test_repair_rebuilds_manifest_of_released_store(release_directory):
    (release_directory / "store/manifest.json").unlink()
    repair_store(str(release_directory / "store"))
    assert_released_tables(release_directory)


def test_interrupted_upgrade_leaves_released_tables(release_directory, monkeypatch):
    def interrupt_publication(*_):
        raise KeyboardInterrupt

    options = {
        "config": release_directory / "inputs/studies.yaml",
        "out": release_directory / "store",
    }
    with monkeypatch.context() as patch:
        patch.setattr(StoreTransaction, "publish_studies", interrupt_publication)
        with pytest.raises(KeyboardInterrupt):
            run(**options)
    assert_released_tables(release_directory)
    upgraded = run(**options)
    assert upgraded.manifest.format_version == 2
    assert_same_tables(upgraded, run(**options | {"out": release_directory / "clean"}))


def test_released_store_accepts_new_study(release_directory):
    inputs = release_directory / "inputs"
    released = Store(release_directory / "store")
    store = run(
        inputs / "simulated_trait_2.tsv.gz",
        ld=inputs / "panel",
        genes=inputs / "genes.gtf",
        build="GRCh38",
        out=released.location,
    )
    released_ids = set(released.table("studies")["study_id"])
    assert set(store.table("studies")["study_id"]) == released_ids | {"simulated_trait_2"}
    for name in ("signals", "gene_scores", "gene_tests", "pops", "twas"):
        assert set(store.table(name)["study_id"]) >= set(released.table(name)["study_id"]), name
    scores = store.table("gene_scores", studies=["simulated_trait_2"])
    assert scores["eqtl_clpp"].max() > 0.5  # colocalised with the released QTL study


def test_released_model_reproduces_released_scores(release_directory):
    actual = read_cli_table(
        "l2g", "score", release_directory / "scores.tsv", model=release_directory / "model.json"
    )
    expected = pd.read_table(release_directory / "expected/rescored.tsv")
    columns = ["signal_id", "gene_id", "probability"]
    assert_frame_equal(actual[columns], expected[columns], rtol=1e-5)
