"""Gene scores from end-to-end runs."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from locusmith.errors import InputError
from locusmith.formats.tabular.tsv import write_tsv
from locusmith.steps.l2g.training import train_model
from locusmith_orchestrator import run
from locusmith_orchestrator.cli.commands.l2g import app
from tests.support.l2g import simulate_labels


@pytest.fixture
def run_credible_sets(dataset_directory, tmp_path):
    """Return a function that scores the dataset's causal variants as one-variant credible sets."""
    sets = pd.read_table(dataset_directory / "truth.tsv")[["chrom", "pos"]]
    sets.assign(credible_set=sets.index + 1, pip=1).to_csv(tmp_path / "sets.csv", index=False)
    base_options = {
        "genes": dataset_directory / "genes.gtf",
        "build": "GRCh38",
        "study_build": "GRCh38",
        "out": tmp_path / "store",
    }
    return lambda **options: run(tmp_path / "sets.csv", **base_options, **options).table(
        "gene_scores"
    )


def test_score_command_reproduces_scores_from_exported_evidence(store, tmp_path):
    rows = store.table("gene_scores")
    with (tmp_path / "evidence.tsv").open("w") as file:
        write_tsv(rows, file)
    printed = CliRunner().invoke(app, ["score", str(tmp_path / "evidence.tsv")]).stdout
    rescored = pd.read_table(io.StringIO(printed))
    np.testing.assert_allclose(rescored["probability"], rows["probability"], rtol=1e-5)


def test_run_accepts_links_without_abc(dataset_directory, run_credible_sets):
    rows = run_credible_sets(links=dataset_directory / "correlations.tsv")
    assert rows["fantom5_max"].max() > 0
    assert rows["abc_max"].isna().all()


def test_run_rejects_model_with_missing_custom_column(
    dataset_directory, run_credible_sets, tmp_path
):
    labels = simulate_labels(50).eval("abc_sum = abs(marker)")
    (tmp_path / "custom.json").write_text(train_model(labels, ["abc_sum"]))
    with pytest.raises(InputError, match="needs abc_sum"):
        run_credible_sets(
            model=tmp_path / "custom.json", links=dataset_directory / "correlations.tsv"
        )
    rows = run_credible_sets(
        model=tmp_path / "custom.json", links=dataset_directory / "enhancers.tsv"
    )
    assert rows["log_odds_links"].any()
