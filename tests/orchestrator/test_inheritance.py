"""A study keeps its evidence, and a new study takes the store's."""

import shutil

import pytest

from locusmith.errors import InputError
from locusmith.store.reader import Store
from locusmith_orchestrator import run
from locusmith_orchestrator.api import run_studies
from locusmith_orchestrator.stages.names import StageName
from tests.support.stores import assert_same_tables

GWAS, TRAIT = "simulated_trait_1.tsv.gz", "simulated trait 1"
# The inputs of the last stage are mandatory, and those of fine-mapping are always present.
STAGE_NAMES = (*StageName, StageName.FINEMAP)


@pytest.fixture
def rerun(dataset_directory, references, store_copy):
    """Run the stored GWAS again with no evidence flags, and without writing the report."""

    def run_gwas(**options):
        options = references | {"out": store_copy, "trait": TRAIT} | options
        return run_studies(dataset_directory / GWAS, (), None, options, STAGE_NAMES)

    return run_gwas


def test_rerun_without_evidence_flags_changes_nothing(rerun, store, dispatched_jobs, capsys):
    assert_same_tables(rerun(), store)
    assert not dispatched_jobs
    assert "From the store: --vep vep.tsv." in capsys.readouterr().err


def test_without_removes_only_named_evidence_permanently(rerun, store):
    reduced = rerun(without=["links", "TWAS"])
    for name in ("twas", "biosamples"):
        assert len(store.table(name))
        assert reduced.table(name).empty
    assert reduced.table("consequences").equals(store.table("consequences"))
    assert rerun().run_id == reduced.run_id


def test_new_study_takes_references_of_store(dataset_directory, store_copy, store):
    extended = run(dataset_directory / GWAS, out=store_copy, study_id="second", trait=TRAIT)
    for name in ("twas", "biosamples"):
        expected = store.table(name).drop(columns="study_id")
        assert extended.table(name, studies="second").drop(columns="study_id").equals(expected)


def test_kept_evidence_rejects_different_annotation(rerun, references, store, store_copy, tmp_path):
    path = shutil.copyfile(references["genes"], tmp_path / "newer.gtf")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="different --genes"):
        rerun(genes=path)
    assert Store(store_copy).run_id == store.run_id


@pytest.mark.parametrize("name", ["link", "method"])
def test_without_rejects_name_that_is_not_evidence(rerun, name):
    with pytest.raises(InputError, match=f"--without is '{name}'"):
        rerun(without=name)


def test_new_study_needs_ld_if_store_has_several_panels(
    dataset_directory, references, store_copy, tmp_path
):
    samples = (references["ld"] / "chr1.fam").read_text().splitlines()
    (tmp_path / "keep.txt").write_text("\n".join(line.split()[1] for line in samples[:300]))

    def add_study(study_id, **options):
        options |= {"out": store_copy, "study_id": study_id}
        run_studies(dataset_directory / GWAS, (), None, options, [StageName.FINEMAP])

    add_study("subset", ld=references["ld"], keep=tmp_path / "keep.txt")
    add_study("subset")
    with pytest.raises(InputError, match="use 2 panels"):
        add_study("new")
