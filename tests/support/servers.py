"""Real servers on loopback, each terminated by the test that started it."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
import urllib3
from minio import Minio
from minio.error import MinioException

from tests.support.cli import LOCUSMITH, format_flags


def require_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on the PATH")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def run_process(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, timeout_seconds=90):
    """Poll `condition`, ignoring OSError, and return its first truthy value."""
    deadline = time.monotonic() + timeout_seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(condition)


@dataclass
class ServerProcess:
    process: subprocess.Popen
    log: Path
    address: str = ""

    def read_events(self, name):
        lines = self.log.read_text().split("\n")[:-1]
        records = [json.loads(line) for line in lines if line.startswith("{")]
        return [record for record in records if record["event"] == name]


@contextmanager
def run_grpc_server(store, *services, listen="127.0.0.1:0", env=None, **options):
    """Run `locusmith serve`, and yield once it accepts calls."""
    command = [LOCUSMITH, "serve", *services, *format_flags(store=store, listen=listen, **options)]
    with (
        tempfile.NamedTemporaryFile() as log,
        run_process(command, stderr=log, env=os.environ | (env or {})) as process,
    ):
        server = ServerProcess(process, Path(log.name))
        wait_until(lambda: server.read_events("serving") or process.poll() is not None)
        assert process.poll() is None, server.log.read_text()
        server.address = server.read_events("serving")[0]["address"]
        yield server


class S3Server:
    """MinIO or SeaweedFS with a bucket `tests`. It can be killed and started again."""

    def __init__(self, name, directory):
        port, user, password = find_free_port(), "tester", secrets.token_hex(16)
        self.address = f"127.0.0.1:{port}"
        self.aws_variables = {
            "AWS_ENDPOINT_URL": f"http://{self.address}",
            "AWS_ACCESS_KEY_ID": user,
            "AWS_SECRET_ACCESS_KEY": password,
        }
        self.client = Minio(self.address, user, password, secure=False, region="us-east-1")
        self._environment = os.environ | self.aws_variables | {"HOME": str(directory)}
        self._environment |= {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password}
        self._environment |= dict.fromkeys(
            ["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"], "off"
        )
        self._command = [require_program(name), "server"]
        if name == "minio":
            self._command += [directory / "data", "--address", self.address, "--quiet"]
        else:
            port_options = ["master.port", "volume.port", "filer.port"]
            port_options += [f"{part}.grpc" for part in [*port_options, "s3.port"]]
            self._command += [f"-{option}={find_free_port()}" for option in port_options]
            self._command += [f"-dir={directory}", "-s3", f"-s3.port={port}", "-s3.port.iceberg=0"]
            self._command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
            self._command += ["-master.volumeSizeLimitMB=64", "-volume.max=50"]

    def start(self):
        self._process = subprocess.Popen(
            self._command,
            env=self._environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

        def is_ready():
            with suppress(MinioException, urllib3.exceptions.HTTPError):
                return self.client.bucket_exists("tests") or self.client.make_bucket("tests")

        wait_until(is_ready)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def create_store(self, monkeypatch):
        """Set the AWS variables for this server, and return the location of an empty store."""
        for name, value in self.aws_variables.items():
            monkeypatch.setenv(name, value)
        return f"s3://tests/{secrets.token_hex(4)}"


@contextmanager
def run_s3_server(name, directory):
    server = S3Server(name, directory)
    server.start()
    try:
        yield server
    finally:
        server.kill()


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with run_s3_server("minio", tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    with run_s3_server("weed", tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


@pytest.fixture
def bucket(minio, monkeypatch):
    """The location of an empty store on MinIO."""
    return minio.create_store(monkeypatch)
