"""Validates the deployment files with the programs that consume them."""

import json
import os
import secrets
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.servers import find_free_port, require_program, run_process, wait_until

DEPLOY = Path(__file__).parents[2] / "deploy"
DISCARD_OUTPUT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@pytest.fixture(scope="module")
def kubectl(data_directory, tmp_path_factory):
    """A kubectl runner for an API server with KubeRay's CRDs, our namespace and no nodes."""
    directory, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    etcd, peers, port = (find_free_port() for _ in range(3))
    key = directory / "accounts.key"
    subprocess.run(
        [require_program("openssl"), "genrsa", "-out", key, "2048"], check=True, **DISCARD_OUTPUT
    )
    (directory / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    etcd_command = [require_program("etcd"), f"--data-dir={directory}/etcd", "--unsafe-no-fsync"]
    etcd_command += [
        f"--{kind}-client-urls=http://127.0.0.1:{etcd}" for kind in ("listen", "advertise")
    ]
    etcd_command += [f"--listen-peer-urls=http://127.0.0.1:{peers}"]
    options = {
        "etcd-servers": f"http://127.0.0.1:{etcd}",
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": directory,
        "token-auth-file": directory / "tokens.csv",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": "test",
        "service-cluster-ip-range": "10.96.0.0/24",
        "disable-admission-plugins": "ServiceAccount",
    }
    api_server_command = [
        require_program("kube-apiserver"),
        *(f"--{name}={value}" for name, value in options.items()),
    ]
    client = [require_program("kubectl"), f"--server=https://127.0.0.1:{port}", f"--token={token}"]
    client += [f"--certificate-authority={directory}/apiserver.crt", "--warnings-as-errors"]
    environment = {"HOME": str(directory), "KUBECONFIG": os.devnull}

    def run_kubectl(*arguments, text=None):
        command = [*client, *arguments]
        return subprocess.run(command, input=text, env=environment, capture_output=True, text=True)

    with (
        run_process(etcd_command, **DISCARD_OUTPUT),
        run_process(api_server_command, **DISCARD_OUTPUT),
    ):
        wait_until(lambda: run_kubectl("get", "--raw", "/readyz").returncode == 0)
        for path in (data_directory / "kuberay_crds", DEPLOY / "k8s/base/namespace.yaml"):
            assert run_kubectl("apply", "--server-side", "-f", path).returncode == 0
        # `kubectl wait` fails immediately on a CRD that has no status yet.
        established = ("wait", "--for=condition=Established", "crd", "--all")
        wait_until(lambda: run_kubectl(*established).returncode == 0)
        yield run_kubectl


def extract_pods(value):
    """Yield each pod template as a Pod: the API server does not validate those inside CRDs."""
    if isinstance(value, dict) and "containers" in value:
        name = f"pod-{secrets.token_hex(4)}"
        yield {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": value}
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from extract_pods(part)


def apply_dry_run(kubectl, objects):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return kubectl("apply", "--dry-run=server", "-n", "locusmith", "-f", "-", text=text)


def build_overlay(kubectl, overlay, directory):
    base_path = os.path.relpath(DEPLOY / "k8s", directory)
    parts = {
        "resources": [f"{base_path}/{overlay}"],
        "components": [f"{base_path}/components/minio"],
    }
    (directory / "kustomization.yaml").write_text(
        yaml.safe_dump(parts | {"namespace": "locusmith"})
    )
    process = kubectl("kustomize", directory)
    assert process.returncode == 0, process.stderr
    return list(yaml.safe_load_all(process.stdout))


@pytest.mark.parametrize(
    ("overlay", "pod_count"),
    [("base", 5), ("overlays/ray", 7), ("overlays/kuberay", 7), ("overlays/kuberay-job", 8)],
)
def test_overlay_is_valid_under_restricted_policy(kubectl, overlay, pod_count, tmp_path):
    objects = build_overlay(kubectl, overlay, tmp_path)
    assert len(list(extract_pods(objects))) == pod_count
    assert "Secret" not in {item["kind"] for item in objects}
    process = apply_dry_run(kubectl, [*objects, *extract_pods(objects)])
    assert process.returncode == 0, process.stderr


def test_ray_job_writes_to_store_of_services(kubectl, tmp_path):
    objects = build_overlay(kubectl, "overlays/kuberay-job", tmp_path)
    (job,) = [item["spec"] for item in objects if item["kind"] == "RayJob"]
    (source,) = job["submitterPodTemplate"]["spec"]["containers"][0]["envFrom"]
    (settings,) = [
        item["data"]
        for item in objects
        if item["kind"] == "ConfigMap"
        and item["metadata"]["name"] == source["configMapRef"]["name"]
    ]
    variables = settings | {"LOCUSMITH_STORE": "s3://other/store"}
    command = subprocess.check_output(
        f"echo {job['entrypoint']}", shell=True, env=variables, text=True
    )
    assert command.split()[-3:] == [settings["LOCUSMITH_CONFIG"], "--out", "s3://other/store"]


def test_dry_run_rejects_privileged_pod(kubectl, tmp_path):
    pod = next(extract_pods(build_overlay(kubectl, "base", tmp_path)))
    del pod["spec"]["securityContext"]
    assert "restricted" in apply_dry_run(kubectl, [pod]).stderr


def test_compose_file_is_valid_and_has_no_default_token(tmp_path):
    command = [
        require_program("docker-compose"),
        "-f",
        DEPLOY / "compose.yaml",
        "config",
        "--services",
    ]
    variables = {"LOCUSMITH_USER": "1000:1000", "LOCUSMITH_STORE": str(tmp_path)}
    assert subprocess.run(command, env=variables, **DISCARD_OUTPUT).returncode != 0
    service_names = subprocess.check_output(
        command, env=variables | {"LOCUSMITH_TOKEN": "x"}, text=True
    )
    assert sorted(service_names.split()) == ["coloc", "finemap", "genes", "l2g"]
