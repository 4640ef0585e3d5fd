"""Every execution engine produces the same tables, and none connects outside the machine."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from locusmith.store.reader import Store
from locusmith_orchestrator import run
from locusmith_orchestrator.engine import batching, ray_executor
from locusmith_orchestrator.engine.executor import TaskExecutor
from locusmith_services.constants import SERVICES
from locusmith_services.rpc.batch import MAX_JOBS
from tests.support.cli import run_cli
from tests.support.servers import require_program, run_grpc_server
from tests.support.stores import assert_same_tables


def test_batch_size_does_not_change_tables(dataset_directory, store, tmp_path, monkeypatch):
    monkeypatch.setattr(batching, "_MAX_SECONDS", 0)
    unbatched = run(config=dataset_directory / "studies.yaml", out=tmp_path)
    assert len(unbatched.manifest.packs) > len(store.manifest.packs)
    assert_same_tables(unbatched, store)


def test_batches_respect_max_jobs():
    sizes = [
        len(items)
        for items, _ in batching.split_into_batches([("job", 0)] * (MAX_JOBS + 1), worker_count=1)
    ]
    assert sizes == [MAX_JOBS, 1]


def test_single_cpu_process_starts_no_ray(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    with TaskExecutor(None) as executor:
        assert executor.allocate_workers(seconds=3600) == 1


def test_task_memory_is_capped_at_smallest_worker(monkeypatch):
    def build_node(alive=True, **resources):
        return {"Alive": alive, "Resources": resources}

    head, dead = build_node(memory=1), build_node(alive=False, CPU=1, memory=2)
    nodes = [head, dead, build_node(CPU=2, memory=8), build_node(CPU=2, memory=4)]
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(nodes=lambda: nodes))
    assert [ray_executor._cap_memory_request(requested) for requested in (0, 3, 6)] == [None, 3, 4]


def test_local_ray_produces_same_tables_on_loopback_only(dataset_directory, store, tmp_path):
    # In a separate network namespace, an outbound connection is traced but cannot succeed.
    isolated = [require_program("unshare"), "--net", "--map-root-user"]
    if subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("this machine does not allow network namespaces")
    isolated += ["sh", "-c", f'{require_program("ip")} link set lo up && exec "$@"', "sh"]
    trace, home = tmp_path / "trace", tmp_path / "home"
    home.mkdir()
    tracing = [
        require_program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "connect,sendto",
        "-o",
        trace,
    ]
    run_cli(
        "run",
        config=dataset_directory / "studies.yaml",
        out=tmp_path / "store",
        ray="local",
        prefix=isolated + tracing,
        env={k: v for k, v in os.environ.items() if not k.startswith("RAY")} | {"HOME": str(home)},
    )
    hosts = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert hosts
    assert hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not list(home.iterdir())
    assert_same_tables(Store(tmp_path / "store"), store)


def test_ray_with_grpc_and_s3_produces_same_tables(dataset_directory, store, bucket):
    with (
        run_grpc_server(bucket, *SERVICES[:2]) as first,
        run_grpc_server(bucket, *SERVICES[2:]) as second,
    ):
        services = f"finemap={first.address},coloc={first.address},{second.address}"
        run_cli(
            "run",
            config=dataset_directory / "studies.yaml",
            out=bucket,
            ray="local",
            services=services,
        )
    assert_same_tables(Store(bucket), store)
