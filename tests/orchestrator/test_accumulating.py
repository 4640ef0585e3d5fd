"""A store accumulates studies, and never repeats finished work."""

import pandas as pd
import pytest

from locusmith.errors import InputError
from locusmith.store.reader import Store
from locusmith_orchestrator import run
from locusmith_services.client.in_process import InProcessClient
from tests.support.stores import assert_same_tables

GWAS, QTL = "simulated_trait_1.tsv.gz", "simulated_tissue_1.tsv.gz"


def test_repeated_run_dispatches_no_jobs(dataset_directory, store_copy, dispatched_jobs):
    initial_mtimes = {path: path.stat().st_mtime_ns for path in store_copy.rglob("*.*")}
    run(config=dataset_directory / "studies.yaml", out=store_copy)
    assert not dispatched_jobs
    assert {
        path: path.stat().st_mtime_ns for path in store_copy.rglob("[!.]*.*")
    }.items() <= initial_mtimes.items()


def test_incremental_runs_produce_tables_of_single_run(
    dataset_directory, references, tmp_path, dispatched_jobs
):
    run(dataset_directory / GWAS, out=tmp_path / "incremental", **references)
    dispatched_jobs.clear()
    incremental = run(qtl=dataset_directory / QTL, out=tmp_path / "incremental", **references)
    # The GWAS is only scored again, with its new evidence.
    assert {rpc for rpc, study in dispatched_jobs if study == "simulated_trait_1"} == {
        "ScoreBatch",
        "TargetBatch",
    }
    single_run = run(
        dataset_directory / GWAS,
        qtl=dataset_directory / QTL,
        out=tmp_path / "single_run",
        **references,
    )
    assert_same_tables(incremental, single_run)
    run(qtl=dataset_directory / QTL, out=tmp_path / "reversed", **references)
    assert_same_tables(
        run(dataset_directory / GWAS, out=tmp_path / "reversed", **references), single_run
    )


def test_run_rejects_changed_study_without_replace(
    dataset_directory, references, store_copy, store, tmp_path
):
    changed_path = tmp_path / GWAS
    pd.read_table(dataset_directory / GWAS).query("chromosome == 1").to_csv(
        changed_path, sep="\t", index=False
    )
    with pytest.raises(InputError, match="--replace"):
        run(changed_path, out=store_copy, **references)
    assert_same_tables(Store(store_copy), store)
    replaced = run(changed_path, out=store_copy, replace=True, **references)
    for name in ("signals", "colocalisations", "gene_scores"):
        assert set(replaced.table(name, studies=["simulated_trait_1"])["chrom"]) == {"1"}


def test_run_rejects_different_build(dataset_directory, references, store_copy):
    with pytest.raises(InputError, match="is on GRCh38"):
        run(dataset_directory / GWAS, out=store_copy, **references | {"build": "GRCh37"})


def test_interrupted_run_publishes_nothing_and_resumes(
    dataset_directory, store, tmp_path, dispatched_jobs, monkeypatch
):
    call = InProcessClient.call

    def interrupt_scoring(self, rpc, request):
        if rpc == "ScoreBatch":
            raise KeyboardInterrupt
        return call(self, rpc, request)

    with monkeypatch.context() as patch:
        patch.setattr(InProcessClient, "call", interrupt_scoring)
        with pytest.raises(KeyboardInterrupt):
            run(config=dataset_directory / "studies.yaml", out=tmp_path)
    with pytest.raises(InputError, match="no finished"):
        Store(tmp_path)
    dispatched_jobs.clear()
    assert_same_tables(run(config=dataset_directory / "studies.yaml", out=tmp_path), store)
    assert {rpc for rpc, _ in dispatched_jobs} == {"ScoreBatch", "TargetBatch", "EnrichmentBatch"}
