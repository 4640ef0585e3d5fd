"""`diff` reports the changed scores and the inputs that caused the change."""

import hashlib
import json

from locusmith.settings.l2g import SHIPPED_MODEL
from locusmith.store.diff import InputChanges, diff_gene_scores
from locusmith.store.reader import Store
from locusmith_orchestrator import run
from tests.support.cli import read_cli_table


def test_diff_of_identical_runs_is_empty(store):
    assert diff_gene_scores(store, store, 0).empty


def test_diff_reports_added_qtl_study(dataset_directory, references, tmp_path):
    before = run(dataset_directory / "simulated_trait_1.tsv.gz", out=tmp_path, **references)
    after = run(qtl=dataset_directory / "simulated_tissue_1.tsv.gz", out=tmp_path, **references)
    differences = read_cli_table("diff", tmp_path, min_change=0)
    assert set(differences["cause"]) == {"simulated_tissue_1: study added"}
    is_tested = differences["gene_id"].isin(after.table("loci")["gene_id"])
    assert is_tested.any()
    assert differences["evidence_moved"].str.contains("eqtl_clpp").eq(is_tested).all()
    largest = differences.iloc[0]
    old_probabilities, new_probabilities = (
        store.table("gene_scores").set_index(["signal_id", "gene_id"])["probability"]
        for store in (before, after)
    )
    assert (
        abs(
            largest["change"]
            - (new_probabilities - old_probabilities)[largest["signal_id"], largest["gene_id"]]
        )
        < 1e-6
    )
    assert abs(abs(largest["change"]) - (new_probabilities - old_probabilities).abs().max()) < 1e-6


def test_diff_reports_new_model_and_only_scoring_reruns(
    dataset_directory, store, store_copy, tmp_path, dispatched_jobs
):
    model = json.loads(SHIPPED_MODEL.read_text())
    for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
        leaves = [child == -1 for child in tree["left_children"]]
        values = zip(tree["split_conditions"], leaves, strict=True)
        tree["split_conditions"] = [value / 2 if leaf else value for value, leaf in values]
    (tmp_path / "halved.json").write_text(json.dumps(model))
    after = run(
        config=dataset_directory / "studies.yaml", out=store_copy, model=tmp_path / "halved.json"
    )
    assert {rpc for rpc, _ in dispatched_jobs} == {"ScoreBatch", "TargetBatch"}
    (cause,) = set(diff_gene_scores(store, after, 0.005)["cause"])
    assert cause.startswith("l2g model: l2g.json")
    assert "-> halved.json" in cause


def test_diff_reports_only_changed_feature_files(dataset_directory, store_copy, tmp_path):
    def format_file(path):
        return f"{path.name} ({hashlib.sha256(path.read_bytes()).hexdigest()[:8]})"

    def run_and_get_cause(**options):
        features = [dataset_directory / "gene_sets.gmt", custom_features]
        before = Store(str(store_copy))
        after = run(
            config=dataset_directory / "studies.yaml", out=store_copy, features=features, **options
        )
        # The dataset has too few genes for PoPS, so no score changes and `diff` prints no rows.
        return InputChanges(before, after).describe_cause("simulated_trait_1", "")

    lines = (dataset_directory / "gene_sets.gmt").read_text().splitlines()
    custom_features = tmp_path / "user.gmt"
    custom_features.write_text("\n".join(lines[::2]))
    first_version = format_file(custom_features)
    cause = "pops source: {0} -> {1}; signal_pops source: {0} -> {1}"
    assert run_and_get_cause() == cause.format("none", first_version)
    custom_features.write_text("\n".join(lines[1::2]))
    assert run_and_get_cause() == cause.format(first_version, format_file(custom_features))
    genes = tmp_path / "fewer.gtf"
    genes.write_text(
        "".join((dataset_directory / "genes.gtf").read_text().splitlines(keepends=True)[:-30])
    )
    cause = run_and_get_cause(genes=genes)
    assert (
        f"pops genes: {format_file(dataset_directory / 'genes.gtf')} -> {format_file(genes)}"
        in cause
    )
    assert f"{format_file(custom_features)} read with other references or settings" in cause
