import io
import json

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.optimize import approx_fprime
from sklearn.metrics import average_precision_score
from typer.testing import CliRunner

from locusmith.errors import InputError
from locusmith.evaluate.learners import (
    compute_ranking_metrics,
    fit_cross_validated,
    fit_l2g,
    score_by_distance,
)
from locusmith.methods.l2g.conditional_logit import (
    compute_choice_loss,
    compute_choice_probabilities,
    fit_conditional_logit,
)
from locusmith.methods.l2g.trees import evaluate_tree
from locusmith.methods.metrics.ranking import (
    compute_average_precision,
    compute_calibration_error,
    compute_top_one_accuracy,
)
from locusmith.settings.l2g import SHIPPED_MODEL
from locusmith.steps.l2g.features import FEATURE_COLUMNS, QUALIFIER_COLUMNS
from locusmith.steps.l2g.model import load_model, score
from locusmith_orchestrator.cli.commands.l2g import app
from tests.support.l2g import load_shipped_model, simulate_labels


def run_l2g_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def score_with_cli(rows, directory, *flags):
    rows.to_csv(directory / "evidence.csv", index=False)
    return pd.read_table(io.StringIO(run_l2g_command("score", directory / "evidence.csv", *flags)))


def test_conditional_logit_recovers_slopes():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((4000, 5, 3))
    utility = np.pad(features @ [1, -0.5, -0.2] - 1, [(0, 0), (0, 1)]) + rng.gumbel(size=(4000, 6))
    target = (utility == utility.max(axis=1, keepdims=True))[:, :5].ravel().astype(float)
    signal, is_monotone = np.repeat(np.arange(4000), 5), np.array([True, False, True])
    slopes, intercept = fit_conditional_logit(
        features.reshape(-1, 3), target, signal, signal * 0 + 1.0, is_monotone, 0
    )
    np.testing.assert_allclose([*slopes, intercept], [1, -0.5, 0, -1], atol=0.15)
    assert slopes[2] == 0


def test_conditional_logit_loss_matches_probabilities_and_gradient():
    signal, weight = np.array([0, 0, 0, 1, 1, 2]), np.array([2, 2, 2, 1, 1, 3.0])
    target, utility = np.array([0.5, 0, 0.5, 0, 0, 1]), np.random.default_rng(0).normal(size=6)

    def compute_expected_loss(utility):
        p = compute_choice_probabilities(utility, signal, 0.1)
        return -np.log(p[0] * p[2] * (1 - p[3] - p[4]) * p[5] ** 3)

    value, gradient, _ = compute_choice_loss(utility, target, signal, weight, 0.1)
    assert value == pytest.approx(compute_expected_loss(utility))
    np.testing.assert_allclose(gradient, approx_fprime(utility, compute_expected_loss), atol=1e-5)


def test_score_penalises_missing_pops_less_when_common():
    rows = simulate_labels(1).assign(pops=1.0)
    few_missing, many_missing = (
        score(rows.assign(pops=rows["pops"][missing_count:]), load_shipped_model())["log_odds_pops"]
        for missing_count in (1, 4)
    )
    assert few_missing[0] - few_missing[7] < -0.5 < -0.2 < many_missing[0] - many_missing[7] <= 0


def test_trees_match_xgboost_and_use_one_group_each():
    model = load_shipped_model()
    features = np.random.default_rng(0).normal(0, 2, (len(model.features), 500)).astype(np.float32)
    expected = xgboost.Booster(model_file=SHIPPED_MODEL).inplace_predict(features.T)
    np.testing.assert_allclose(
        sum(evaluate_tree(t, features) for t in model.trees), expected, atol=1e-6
    )
    for tree in model.trees:
        splits = zip(tree.split_indices, tree.left_children, strict=True)
        assert len({model.features[index].group for index, left in splits if left >= 0}) <= 1


@pytest.mark.parametrize(
    "column", [name for name in FEATURE_COLUMNS if name not in ("top_pip", *QUALIFIER_COLUMNS)]
)
def test_score_is_monotone_in_evidence(column):
    rng = np.random.default_rng(1)
    rows = simulate_labels(100)
    rows = rows.assign(
        **{name: rng.random(len(rows)) ** 4 for name in FEATURE_COLUMNS if name not in rows}
    )
    rows[["centroid_dist_body", "centroid_dist_tss"]] *= 500_000
    rows = rows.drop(columns=list(QUALIFIER_COLUMNS))
    is_first_gene = rows.index % 8 == 0
    improved = rows[column] / 2 if "dist" in column else rows[column] + 0.3
    before, after = (
        score(r, load_shipped_model())["probability"][is_first_gene]
        for r in (rows, rows.assign(**{column: improved.where(is_first_gene, rows[column])}))
    )
    assert (after >= before - 1e-9).all()


def test_score_is_invariant_to_pops_scale_and_row_order():
    rows = simulate_labels(50)
    transformed = rows.assign(pops=rows["pops"] / 10 - 3).sample(frac=1, random_state=0)
    left, right = (
        score(r, load_shipped_model())["probability"].sort_index() for r in (rows, transformed)
    )
    np.testing.assert_allclose(left, right, rtol=1e-5)


def test_score_command_treats_absent_null_and_zero_columns_equally(tmp_path):
    rows = simulate_labels(20)
    absent = score_with_cli(rows.drop(columns=["pops", "label"]), tmp_path)
    assert absent.columns.tolist() == ["signal_id", "gene_id", "probability"]
    assert absent["probability"].between(0, 1, "neither").all()
    for value in (np.nan, 0):
        pd.testing.assert_frame_equal(score_with_cli(rows.assign(pops=value), tmp_path), absent)
    assert score_with_cli(rows.head(0), tmp_path).empty


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="gene_id"), "no columns named gene_id"),
        (lambda rows: rows[["signal_id", "gene_id", "label"]], "none of the evidence columns"),
        (lambda rows: rows.assign(gene_id="A"), r"row 2 \(0, A\) repeats"),
        (lambda rows: rows.assign(dist_tss=-5), "negative dist_tss"),
        (lambda rows: rows.assign(study_id=rows.index), "another study's signal_id"),
        (lambda rows: rows.replace(rows["dist_body"][3], np.nan), "row 4 .* has no distance"),
        (lambda rows: rows.assign(eqtl_clpp=50), "eqtl_clpp above 1"),
    ],
)
def test_score_command_rejects_invalid_evidence(change, message, tmp_path):
    with pytest.raises(InputError, match=message):
        score_with_cli(change(simulate_labels(2)), tmp_path)


def test_load_model_rejects_malformed_json():
    for text in ("", "[]", json.dumps({"learner": {"attributes": {}}})):
        with pytest.raises(InputError, match="not a model"):
            load_model(text)


def test_train_command_learns_from_custom_column(tmp_path):
    simulate_labels(400).to_csv(tmp_path / "labels.csv", index=False)
    model_flags = ("--model", tmp_path / "custom.json")
    run_l2g_command(
        "train", tmp_path / "labels.csv", "--feature", "marker", "--out", model_flags[1]
    )
    assert "impact_sum" not in load_model(model_flags[1].read_text()).columns
    unseen = simulate_labels(400, seed=1)
    shipped, custom = (
        score_with_cli(unseen, tmp_path, *flags)["probability"] for flags in ((), model_flags)
    )
    custom_ap = average_precision_score(unseen["label"], custom)
    assert custom_ap > average_precision_score(unseen["label"], shipped) + 0.08
    with pytest.raises(InputError, match="no columns named marker"):
        score_with_cli(unseen.drop(columns="marker"), tmp_path, *model_flags)


def test_cross_validation_gives_calibrated_probabilities():
    rows = simulate_labels(1000)
    scores = {
        "model": fit_cross_validated(fit_l2g, rows, 2)(rows),
        "nearest": score_by_distance(rows),
    }
    metrics = compute_ranking_metrics(rows, scores, resamples=50).set_index(["method", "measure"])
    assert metrics.loc[("model", "calibration_error"), "value"] < 0.04
    assert metrics.loc[("model", "ap"), "low"] > metrics.loc[("nearest", "ap"), "high"]


def test_cross_validation_holds_out_scored_chromosome():
    rows = simulate_labels(44)
    is_in_training = fit_cross_validated(
        lambda training: lambda held_out: held_out["chrom"].isin(training["chrom"]), rows
    )
    assert not is_in_training(rows).any()


def test_metrics_match_scikit_learn_and_expected_values():
    rng = np.random.default_rng(0)
    label, tied, weights = rng.random(200) < 0.3, rng.random(200).round(1), rng.poisson(1, (3, 200))
    expected = [average_precision_score(label, tied, sample_weight=w) for w in weights]
    np.testing.assert_allclose(compute_average_precision(label, tied, weights), expected)
    label, probability = np.array([1, 0, 1, 0], bool), np.array([0.9, 0.05, 0.4, 0.4])
    assert compute_top_one_accuracy(label, probability, np.array([0, 0, 1, 1]), np.ones(4)) == 0.75
    assert compute_calibration_error(label, probability, np.ones(4)) == pytest.approx(
        (0.1 + 0.2) / 3
    )
