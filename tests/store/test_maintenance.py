"""Corruption repair and garbage collection leave valid results unchanged."""

import os

import pytest

from locusmith.errors import CorruptionError
from locusmith.store.backends.factory import open_object_store
from locusmith.store.maintenance import StoreInUseError, collect_garbage
from locusmith.store.reader import Store
from locusmith_orchestrator import run
from locusmith_services.client.in_process import InProcessClient
from tests.support.cli import run_cli
from tests.support.stores import assert_same_tables


def flip_bytes(path, *, preserve_mtime=False):
    stat, data = path.stat(), bytearray(path.read_bytes())
    data[30:-30:50] = bytes(byte ^ 0xFF for byte in data[30:-30:50])
    path.write_bytes(data)
    if preserve_mtime:  # as a failing disk would
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def get_first_shard(directory, table):
    return min((directory / table).iterdir())


@pytest.mark.parametrize("table", ["variants", "genotypes", "credible_sets", "gene_scores"])
@pytest.mark.parametrize("corrupt_file", [flip_bytes, os.unlink])
def test_rerun_recomputes_only_corrupt_results(
    dataset_directory, store, store_copy, dispatched_jobs, table, corrupt_file
):
    corrupt_file(get_first_shard(store_copy, table))
    assert_same_tables(run(config=dataset_directory / "studies.yaml", out=store_copy), store)
    expected_rpcs = {"credible_sets": {"FinemapBatch"}, "gene_scores": {"ScoreBatch"}}
    assert {rpc for rpc, _ in dispatched_jobs} == expected_rpcs.get(table, set())


def test_run_repairs_corruption_detected_while_reading(
    dataset_directory, store, store_copy, tmp_path
):
    flip_bytes(get_first_shard(store_copy, "variants"), preserve_mtime=True)
    options = {"config": dataset_directory / "studies.yaml", "max_signals": 3}
    assert_same_tables(run(out=store_copy, **options), run(out=tmp_path / "clean", **options))


def test_reader_rejects_corrupt_shard_with_unchanged_mtime(dataset_directory, store, store_copy):
    flip_bytes(get_first_shard(store_copy, "gene_scores"), preserve_mtime=True)
    with pytest.raises(CorruptionError):
        Store(store_copy).table("gene_scores")
    assert "gene_scores/" in run_cli("store", "check", store_copy, status=1).stderr
    assert_same_tables(run(config=dataset_directory / "studies.yaml", out=store_copy), store)


def test_garbage_collection_keeps_results_of_recent_runs(
    dataset_directory, store_copy, dispatched_jobs
):
    (store_copy / "signals" / "my notes.txt").write_text("mine")
    latest = run(config=dataset_directory / "studies.yaml", out=store_copy, max_signals=1)
    tables = {name: latest.table(name) for name in ("signals", "gene_scores")}
    object_store = open_object_store(str(store_copy))
    assert collect_garbage(object_store, keep_runs=2) == 0
    assert collect_garbage(object_store, keep_runs=1) > 0
    assert all(Store(store_copy).table(name).equals(rows) for name, rows in tables.items())
    assert (store_copy / "signals" / "my notes.txt").exists()
    dispatched_jobs.clear()
    run(config=dataset_directory / "studies.yaml", out=store_copy, max_signals=1)
    assert not dispatched_jobs


def test_garbage_collection_aborts_during_run(dataset_directory, store_copy, monkeypatch):
    call, attempts = InProcessClient.call, []

    def collect_garbage_then_call(self, rpc, request):
        with pytest.raises(StoreInUseError) as error:
            collect_garbage(open_object_store(str(store_copy)), keep_runs=1)
        attempts.append(error)
        return call(self, rpc, request)

    monkeypatch.setattr(InProcessClient, "call", collect_garbage_then_call)
    assert len(
        run(config=dataset_directory / "studies.yaml", out=store_copy, max_signals=1).table(
            "gene_scores"
        )
    )
    assert attempts
