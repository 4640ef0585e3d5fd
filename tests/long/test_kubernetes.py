"""`make test-k8s`: a rebuild in a temporary namespace on kubectl's current cluster.

LOCUSMITH_IMAGE and MINIO_IMAGE name images that the cluster can pull, or already has.
"""

import json
import os
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from minio import Minio

from locusmith.settings.simulate import SimulationSettings
from locusmith.simulate.files import write_dataset
from locusmith.store.reader import Store
from locusmith_services.client.grpc_client import GrpcClient
from locusmith_services.constants import SERVICES
from locusmith_services.v1.lookup_pb2 import LookupRequest
from tests.support.servers import find_free_port, require_program, run_process, wait_until
from tests.support.stores import assert_same_tables

K8S = Path(__file__).parents[2] / "deploy/k8s"
NAMESPACE = f"locusmith-test-{secrets.token_hex(3)}"
SECRETS = {
    name: secrets.token_hex(16)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "LOCUSMITH_TOKEN")
}


def run_kubectl(*arguments):
    return subprocess.check_output(
        [require_program("kubectl"), "-n", NAMESPACE, *arguments], text=True
    )


def build_patch(kind, name, *operations):
    return {"target": {"kind": kind, "name": name}, "patch": json.dumps(operations)}


def build_replace_operation(path, value):
    return {"op": "replace", "path": path, "value": value}


@pytest.fixture
def deployment(tmp_path_factory):
    """The plain Ray overlay with MinIO, made small enough for two cores."""
    images = {"locusmith": "LOCUSMITH_IMAGE", "minio": "MINIO_IMAGE"}
    if not set(images.values()) <= os.environ.keys():
        pytest.skip("LOCUSMITH_IMAGE and MINIO_IMAGE are not set")
    directory = tmp_path_factory.mktemp("overlay")
    base_path, pod = os.path.relpath(K8S, directory), "/spec/template/spec"
    overlay = {
        "namespace": NAMESPACE,
        "resources": [f"{base_path}/overlays/ray"],
        "components": [f"{base_path}/components/minio"],
        "images": [{"name": name, "newName": os.environ[v]} for name, v in images.items()],
        "generatorOptions": {"disableNameSuffixHash": True},
        "secretGenerator": [
            {"name": "locusmith", "literals": [f"{k}={v}" for k, v in SECRETS.items()]},
            {"name": "locusmith-ray", "literals": [f"auth_token={secrets.token_hex(32)}"]},
        ],
        "patches": [
            build_patch(
                "Deployment",
                ".*",
                build_replace_operation(
                    f"{pod}/containers/0/resources/requests", {"cpu": "50m", "memory": "100Mi"}
                ),
            ),
            build_patch("Deployment", "ray-worker", build_replace_operation("/spec/replicas", 1)),
            build_patch(
                "Deployment",
                "minio",
                build_replace_operation(f"{pod}/volumes/0", {"name": "data", "emptyDir": {}}),
            ),
        ],
    }
    (directory / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    try:
        run_kubectl("apply", "--warnings-as-errors", "-k", directory)
        run_kubectl("wait", "--for=condition=Available", "deployment", "--all", "--timeout=5m")
        yield
    finally:
        subprocess.run(["kubectl", "-n", NAMESPACE, "get", "pods"])
        subprocess.run(["kubectl", "delete", "namespace", NAMESPACE, "--wait=false"])


@contextmanager
def forward_port(service, port):
    local_port = find_free_port()
    command = [
        "kubectl",
        "-n",
        NAMESPACE,
        "port-forward",
        f"service/{service}",
        f"{local_port}:{port}",
    ]
    with run_process(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"Forwarding")
        yield f"127.0.0.1:{local_port}"


def count_successful_calls(service):
    return run_kubectl("logs", f"deployment/locusmith-{service}").count('"code": "OK"')


def test_rebuild_survives_pod_deletion(deployment, tmp_path, monkeypatch):
    dataset_directory = tmp_path / "dataset"
    write_dataset(SimulationSettings(traits=3), dataset_directory)
    with forward_port("minio", 9000) as s3:
        for name, value in (SECRETS | {"AWS_ENDPOINT_URL": f"http://{s3}"}).items():
            monkeypatch.setenv(name, value)
        keys = SECRETS["AWS_ACCESS_KEY_ID"], SECRETS["AWS_SECRET_ACCESS_KEY"]
        client = Minio(s3, *keys, secure=False, region="us-east-1")
        for path in dataset_directory.rglob("*.*"):
            client.fput_object(
                "locusmith", f"inputs/{path.relative_to(dataset_directory)}", str(path)
            )

        exec_prefix = ["kubectl", "-n", NAMESPACE, "exec", "deployment/ray-head", "--"]
        run = "locusmith run --config s3://locusmith/inputs/studies.yaml --out s3://locusmith"
        # Also in a pod, because the last digits depend on the processor and its BLAS kernels.
        embedded_command = f"env -u LOCUSMITH_SERVICES OMP_NUM_THREADS=1 {run}/embedded"
        subprocess.run([*exec_prefix, *embedded_command.split()], check=True)
        assert not any(map(count_successful_calls, SERVICES))
        embedded = Store("s3://locusmith/embedded")

        submit = f"ray job submit --address http://127.0.0.1:8265 -- {run}/store"
        with run_process([*exec_prefix, *submit.split()]) as job:
            wait_until(lambda: count_successful_calls("finemap") or job.poll() is not None, 600)
            for label in ("component=finemap", "name=ray-worker"):
                run_kubectl(
                    "delete",
                    "pod",
                    "-l",
                    f"app.kubernetes.io/{label}",
                    "--grace-period=1",
                    "--wait=false",
                )
            assert job.poll() is None
            assert job.wait(1200) == 0
        # The replacement pod finished the fine-mapping.
        assert all(map(count_successful_calls, SERVICES))
        assert_same_tables(Store("s3://locusmith/store"), embedded)
        signals = embedded.table("signals", studies=["simulated_trait_1"])

    with forward_port("locusmith-l2g", 50051) as address:
        query = LookupRequest(study="simulated_trait_1", tables=["signals"])
        rows = [
            row
            for response in GrpcClient.from_addresses(address).stream("Lookup", query)
            for row in response.rows
        ]
    assert len(rows) == len(signals) > 0
