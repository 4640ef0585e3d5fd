"""Fault injection. After at most one rerun, the tables equal those of an uninterrupted run."""

import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest

from locusmith.errors import InputError
from locusmith.store.backends.factory import open_object_store
from locusmith.store.manifest import read_manifest
from locusmith.store.reader import Store
from locusmith_orchestrator import run
from locusmith_orchestrator.engine.ray_executor import _run_single_threaded
from locusmith_services.constants import SERVICES
from tests.support.cli import LOCUSMITH, format_flags
from tests.support.relay import run_relay
from tests.support.servers import (
    require_program,
    run_grpc_server,
    run_process,
    run_s3_server,
    wait_until,
)
from tests.support.stores import assert_same_tables


def start_run(*arguments, **options):
    return run_process([LOCUSMITH, "run", *arguments, *format_flags(**options)])


@contextmanager
def assert_atomic_publication(location, *expected_stores):
    """Poll `location`, asserting that it is empty or equals one of `expected_stores`."""
    stop_event = threading.Event()

    def poll_store():
        while not stop_event.wait(0.2):
            with suppress(InputError):
                snapshot = Store(location)
                ids = {study.study_id for study in snapshot.manifest.studies}
                (expected,) = [
                    s for s in expected_stores if set(s.table("studies")["study_id"]) == ids
                ]
                assert_same_tables(snapshot, expected)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(poll_store)
        try:
            yield
        finally:
            stop_event.set()
        reader.result()


def read_saved_packs(location):
    return read_manifest(open_object_store(str(location))).packs


def assert_resumes(dataset_directory, store, location, jobs):
    saved_packs = read_saved_packs(location)
    resumed = run(config=dataset_directory / "studies.yaml", out=location)
    assert_same_tables(resumed, store)
    assert resumed.manifest.packs[: len(saved_packs)] == saved_packs
    assert "FinemapBatch" not in {rpc for rpc, _ in jobs}


def test_run_survives_killed_ray_worker(dataset_directory, store, tmp_path):
    def find_busy_worker():
        for child in psutil.Process(driver.pid).children(recursive=True):
            with suppress(psutil.Error):
                if "".join(child.cmdline()).startswith(f"ray::{_run_single_threaded.__name__}"):
                    return child
        return None

    with (
        assert_atomic_publication(tmp_path, store),
        start_run(config=dataset_directory / "studies.yaml", out=tmp_path, ray="local") as driver,
    ):
        wait_until(find_busy_worker).kill()
        assert driver.wait() == 0
    assert_same_tables(Store(tmp_path), store)


def test_run_survives_killed_service(dataset_directory, store, tmp_path):
    with (
        assert_atomic_publication(tmp_path, store),
        run_grpc_server(tmp_path, *SERVICES) as first,
        start_run(
            config=dataset_directory / "studies.yaml", out=tmp_path, services=first.address
        ) as driver,
    ):
        wait_until(lambda: first.read_events("call"))
        first.process.kill()
        first.process.wait()
        with run_grpc_server(tmp_path, *SERVICES, listen=first.address) as second:
            assert driver.wait() == 0
            assert second.read_events("call")
    assert_same_tables(Store(tmp_path), store)


def test_run_survives_object_store_crash_during_read_and_write(
    dataset_directory, store, tmp_path, monkeypatch
):
    with run_s3_server("minio", tmp_path) as server:
        location = server.create_store(monkeypatch)

        def restart_server():
            server.kill()
            server.start()

        with run_relay(server, monkeypatch) as relay:
            relay.transfer_hooks.update(GET=restart_server, PUT=restart_server)
            assert_same_tables(run(config=dataset_directory / "studies.yaml", out=location), store)
            assert not relay.transfer_hooks


def test_run_resumes_after_killed_driver(dataset_directory, store, tmp_path, dispatched_jobs):
    expected_keys = {
        key for study in store.manifest.studies for key in study.results["finemap"].values()
    }
    with assert_atomic_publication(tmp_path, store):
        with start_run(config=dataset_directory / "studies.yaml", out=tmp_path) as driver:
            wait_until(
                lambda: (
                    expected_keys
                    <= read_manifest(open_object_store(str(tmp_path))).get_result_keys()
                )
            )
            driver.kill()
        assert not read_manifest(open_object_store(str(tmp_path))).studies
        assert_resumes(dataset_directory, store, tmp_path, dispatched_jobs)


def test_run_resumes_after_full_disk(dataset_directory, store, tmp_path, dispatched_jobs):
    isolated = [require_program("unshare"), "--mount", "--map-root-user"]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("this machine does not allow mount namespaces")
    (tmp_path / "disk").mkdir()
    # Enough space for all but the last few objects.
    files = open_object_store(store.location).root.rglob("*.*")
    sizes = [path.stat().st_size for path in files if not {"report", "backups"} & {*path.parts}]
    page_count = sum(-(-size // 4096) for size in sizes) - 1
    command = shlex.join(
        [LOCUSMITH, "run", *format_flags(config=dataset_directory / "studies.yaml", out="disk")]
    )
    script = (
        f"mount -t tmpfs -o size={page_count * 4096} none disk && {command}; cp -a disk recovered"
    )
    process = subprocess.run(
        [*isolated, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "No space left" in process.stderr
    assert "Traceback" not in process.stderr
    assert not read_manifest(open_object_store(str(tmp_path / "recovered"))).studies
    assert_resumes(dataset_directory, store, tmp_path / "recovered", dispatched_jobs)


def test_concurrent_runs_publish_both_studies(dataset_directory, references, bucket, tmp_path):
    gwas, qtl = (
        dataset_directory / "simulated_trait_1.tsv.gz",
        dataset_directory / "simulated_tissue_1.tsv.gz",
    )
    combined_store = run(gwas, qtl=qtl, out=tmp_path / "both", **references)
    single_study_stores = [
        run(gwas, out=tmp_path / "a", **references),
        run(qtl=qtl, out=tmp_path / "b", **references),
    ]
    with (
        assert_atomic_publication(bucket, combined_store, *single_study_stores),
        start_run(gwas, out=bucket, **references) as first,
        start_run(qtl=qtl, out=bucket, **references) as second,
    ):
        assert (first.wait(), second.wait()) == (0, 0)
    assert_same_tables(Store(bucket), combined_store)
