import gzip
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from locusmith.settings.simulate import SIZES, SimulationSettings, Size
from locusmith.simulate.files import write_dataset
from locusmith.store.reader import Store
from locusmith_orchestrator import run
from locusmith_services.client.in_process import InProcessClient

pytest_plugins = ["tests.support.servers"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[2]}"
    return report


def _get_test_data_directory(name):
    root = os.environ.get("LOCUSMITH_TEST_DATA")
    if not root or not Path(root, name).is_dir():
        pytest.skip(f"LOCUSMITH_TEST_DATA does not name a directory that contains {name}/")
    return Path(root, name).resolve()


@pytest.fixture(scope="session")
def data_directory():
    """Real studies, panels and labels."""
    return _get_test_data_directory("data")


@pytest.fixture(scope="session")
def oracle_directory():
    """Peer tools' inputs and outputs."""
    return _get_test_data_directory("oracles")


@pytest.fixture(scope="session")
def fault_directory():
    """Small inputs that were once misread, with their expected results."""
    return _get_test_data_directory("faults")


@pytest.fixture(scope="session")
def hapmap3_panel(data_directory, tmp_path_factory):
    """1000 Genomes Europeans at HapMap3 variants, genome-wide, on GRCh37."""
    source, directory = data_directory / "panels/eur_hm3", tmp_path_factory.mktemp("eur_hm3")
    for path in source.glob("chr*.gz"):
        (directory / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        shutil.copyfile(source / "samples.fam", (directory / path.stem).with_suffix(".fam"))
    return directory


@pytest.fixture(scope="session")
def dataset_directory(tmp_path_factory):
    """The directory of a tiny simulated dataset. Do not write to it."""
    directory = tmp_path_factory.mktemp("dataset")
    write_dataset(SimulationSettings(**SIZES[Size.TINY]), directory)
    return directory


@pytest.fixture(scope="session")
def references(dataset_directory):
    """The dataset's reference data, as keywords of `run()`."""
    return {
        "ld": dataset_directory / "panel",
        "genes": dataset_directory / "genes.gtf",
        "build": "GRCh38",
    }


@pytest.fixture(scope="session")
def store(dataset_directory, tmp_path_factory) -> Store:
    """The store of the dataset, run in process. Do not write to it."""
    return run(config=dataset_directory / "studies.yaml", out=tmp_path_factory.mktemp("store"))


@pytest.fixture
def store_copy(store, tmp_path):
    """The directory of a writable copy of `store`."""
    return shutil.copytree(store.location, tmp_path / "copy")


@pytest.fixture
def dispatched_jobs(monkeypatch):
    """The RPC and study id of every job that reaches a service in this process."""
    jobs, call = [], InProcessClient.call

    def record_call(self, rpc, request):
        jobs.extend((rpc, job.study_id) for job in request.jobs)
        return call(self, rpc, request)

    monkeypatch.setattr(InProcessClient, "call", record_call)
    return jobs


@pytest.fixture(scope="session")
def recorded_requests(dataset_directory, tmp_path_factory):
    """A store, and the first request of each kind that was sent while building it."""
    requests, call = {}, InProcessClient.call

    def record_call(self, rpc, request):
        requests.setdefault(rpc, request)
        return call(self, rpc, request)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(InProcessClient, "call", record_call)
        return run(
            config=dataset_directory / "studies.yaml", out=tmp_path_factory.mktemp("served")
        ), requests
