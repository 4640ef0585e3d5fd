"""Planners are pure, and the published tables do not depend on how commands split the work."""

import random
from dataclasses import replace

import pytest

from locusmith.store.reader import Store
from locusmith_orchestrator import run
from locusmith_orchestrator.api import run_studies
from locusmith_orchestrator.stages import pipeline
from locusmith_orchestrator.stages.base import WHOLE_GENOME, Job, PlannedStudy
from locusmith_orchestrator.stages.names import StageName
from locusmith_orchestrator.stages.registry import STAGES, index_stages
from locusmith_orchestrator.stages.runner import plan_stage, run_stage
from tests.support.cli import run_cli
from tests.support.stores import assert_same_tables

GWAS = "simulated_trait_1.tsv.gz"
QTLS = {"eqtl": "simulated_tissue_1.tsv.gz", "pqtl": "simulated_proteins.tsv.gz"}
COMMAND_STAGES = {
    "run": None,
    "finemap": [StageName.FINEMAP],
    "coloc": [StageName.FINEMAP, StageName.COLOC],
    "twas": [StageName.FINEMAP, StageName.TWAS],
    "gene-test": [StageName.GENE_LD, StageName.GENE_TEST],
}


@pytest.fixture(scope="module")
def run_command(dataset_directory, references):
    """A function that runs a command on the studies of the listed kinds, with fixed options."""

    def run_on_kinds(command, kinds, out):
        files = {"gwas": GWAS} | QTLS
        config_path = out.with_suffix(".yaml")
        config_path.write_text(
            "".join(
                f"- file: {dataset_directory / files[kind]}\n  kind: {kind}\n" for kind in kinds
            )
        )
        options = references | {"out": out, "twas": dataset_directory / "simulated_tissue_1.db"}
        return run_studies((), (), config_path, options, COMMAND_STAGES[command])

    return run_on_kinds


@pytest.fixture(scope="module")
def single_run_store(run_command, tmp_path_factory):
    return run_command("run", ["gwas", *QTLS], tmp_path_factory.mktemp("single") / "store")


def generate_commands(seed):
    """Return a random sequence of (command, study kinds) that covers the work of a single run."""
    rng = random.Random(seed)
    commands = [("run", ["gwas"])]
    for kind in QTLS:
        if rng.random() < 0.25:
            rng.choice(commands)[1].append(kind)
        else:
            commands.append((rng.choice(["finemap", "coloc", "twas", "run"]), [kind]))
    # One redundant command, which must not remove or change anything.
    commands.append((rng.choice(list(COMMAND_STAGES)), rng.sample(["gwas", *QTLS], 2)))
    rng.shuffle(commands)
    return commands


@pytest.mark.parametrize("seed", range(6))
def test_any_command_sequence_produces_tables_of_single_run(
    seed, run_command, single_run_store, tmp_path
):
    for command, kinds in generate_commands(seed):
        store = run_command(command, kinds, tmp_path / "store")
    assert_same_tables(store, single_run_store)


def test_run_uses_previously_finemapped_qtls(run_command, single_run_store, tmp_path):
    run_command("finemap", QTLS, tmp_path / "store")
    store = run_command("run", ["gwas"], tmp_path / "store")
    assert store.table("gene_scores")["eqtl_clpp"].max() > 0
    assert_same_tables(store, single_run_store)


def test_l2g_ignores_qtls_that_were_not_finemapped(run_command, tmp_path):
    run_command("gene-test", QTLS, tmp_path / "store")
    store = run_command("run", ["gwas"], tmp_path / "store")
    assert store.table("gene_scores")["eqtl_clpp"].isna().all()


def test_twas_command_rejects_missing_weights(dataset_directory, references, store, store_copy):
    options = references | {"out": store_copy, "without": "twas"}
    process = run_cli("twas", dataset_directory / GWAS, status=2, **options)
    assert "--twas" in process.stderr
    assert len(store.table("twas"))
    assert_same_tables(Store(store_copy), store)


def test_planners_modify_neither_studies_nor_store(dataset_directory, tmp_path, monkeypatch):
    planned_stages = []

    def run_checked_stage(context, stage, studies, baseline):
        expected_studies = [study.model_copy(deep=True) for study in studies]
        expected_paths = set(tmp_path.rglob("*.parquet"))
        plan_stage(context, stage, studies, baseline)
        assert set(tmp_path.rglob("*.parquet")) == expected_paths
        updated_studies = run_stage(context, stage, studies, baseline)
        assert studies == expected_studies
        planned_stages.append(stage.name)
        return updated_studies

    monkeypatch.setattr(pipeline, "run_stage", run_checked_stage)
    run(config=dataset_directory / "studies.yaml", out=tmp_path)
    assert planned_stages == list(StageName)


def test_planned_study_rejects_undeclared_dependency(store):
    study = PlannedStudy(store.manifest.studies[0], [StageName.FINEMAP])
    assert study.get_result_keys(StageName.FINEMAP)
    with pytest.raises(ValueError, match="depends_on"):
        study.get_result_keys(StageName.POPS)


def test_index_stages_rejects_dependency_on_later_stage():
    invalid_stage = replace(STAGES[StageName.FINEMAP], depends_on=(StageName.L2G,))
    with pytest.raises(ValueError, match="l2g before finemap"):
        index_stages([*STAGES.values(), invalid_stage])


def test_job_lists_only_declared_inputs():
    job = Job("study", WHOLE_GENOME, {"one": "a", "many": ["b"], "absent": ""}, 0, {"x_key": "c"})
    assert job.list_input_keys() == ["a", "b"]
