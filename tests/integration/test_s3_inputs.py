"""Inputs on S3, for a cluster without a shared file system."""

import pytest

from locusmith.errors import InputError
from locusmith_orchestrator import run
from locusmith_orchestrator.stages.context import RunContext
from tests.support.stores import assert_same_tables


@pytest.fixture
def inputs(dataset_directory, minio, bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    prefix = bucket.removeprefix("s3://tests/")
    for path in dataset_directory.rglob("*.*"):
        minio.client.fput_object(
            "tests", f"{prefix}/{path.relative_to(dataset_directory)}", str(path)
        )
    return bucket


def test_workers_download_their_study_files(inputs, store, tmp_path, monkeypatch):
    dispatch_tasks, removed = RunContext.dispatch_tasks, []

    def dispatch_without_cached_files(context, title, *arguments, **keywords):
        if title == "Harmonising":
            removed.extend(study.path.unlink() for study in context.config.studies)
        dispatch_tasks(context, title, *arguments, **keywords)

    monkeypatch.setattr(RunContext, "dispatch_tasks", dispatch_without_cached_files)
    assert_same_tables(run(config=f"{inputs}/studies.yaml", out=tmp_path / "store"), store)
    assert len(removed) == len(store.manifest.studies)


def test_run_reports_missing_object(inputs, references, tmp_path):
    with pytest.raises(InputError, match=f"{inputs}/absent.tsv: no such object"):
        run(f"{inputs}/absent.tsv", out=tmp_path / "store", **references)


def test_run_rejects_path_outside_cache(inputs, references, tmp_path):
    with pytest.raises(InputError, match="outside its bucket"):
        run("s3://tests/../../../study.tsv", out=tmp_path / "store", **references)
