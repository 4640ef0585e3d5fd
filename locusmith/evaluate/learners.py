"""Gene scoring models, cross-validation by chromosome, and bootstrapped ranking metrics.

A `labelled` argument is a table as `formats.evaluation.evidence` reads it: one row per signal and
gene, with `signal_id`, `gene_id`, `chrom`, `label` and the evidence columns.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from locusmith.array_types import Floats
from locusmith.errors import InputError
from locusmith.genome.variants import encode_chromosomes
from locusmith.methods.metrics.ranking import (
    compute_average_precision,
    compute_calibration_error,
    compute_top_one_accuracy,
    draw_cluster_bootstrap_weights,
)
from locusmith.steps.l2g.features import FEATURES, build_feature_matrix
from locusmith.steps.l2g.model import load_model, score
from locusmith.steps.l2g.training import SHIPPED_TUNING, Tuning, compute_gene_weights, train_model

type Scorer = Callable[[pd.DataFrame], Floats]  # evidence -> one score per row
type Learner = Callable[[pd.DataFrame], Scorer]  # labelled evidence -> fitted scorer

# Heuristic: scores in [0, 1] are treated as probabilities only if their maximum exceeds this.
_MIN_TOP_PROBABILITY = 0.1


def assign_chromosome_folds(chroms: pd.Series, n_folds: int) -> pd.Series:
    """Return each row's fold: its chromosome number modulo `n_folds`."""
    return pd.Series(encode_chromosomes(chroms) % n_folds, chroms.index)


def fit_cross_validated(learn: Learner, labelled: pd.DataFrame, n_folds: int = 5) -> Scorer:
    """Fit `learn` once per fold of `labelled`.

    The returned scorer requires `chrom`, and scores each row with the model that was trained
    without that chromosome.
    """
    folds = assign_chromosome_folds(labelled["chrom"], n_folds)
    if folds[labelled["label"] == 1].nunique() < 2:
        raise InputError(f"All {labelled['label'].sum():.0f} causal genes are in one fold.")
    scorers = [learn(labelled[folds != fold]) for fold in range(n_folds)]

    def score_held_out(evidence: pd.DataFrame) -> Floats:
        scores = np.empty(len(evidence))
        evidence_folds = assign_chromosome_folds(evidence["chrom"], n_folds).to_numpy()
        for fold in np.unique(evidence_folds):
            in_fold = evidence_folds == fold
            scores[in_fold] = scorers[fold](evidence[in_fold])
        return scores

    return score_held_out


def fit_l2g(
    labelled: pd.DataFrame, custom_columns: Sequence[str] = (), *, tuning: Tuning = SHIPPED_TUNING
) -> Scorer:
    """Fit the locus-to-gene model on the standard evidence and `custom_columns` of `labelled`."""
    model = load_model(train_model(labelled, custom_columns, tuning=tuning))
    return lambda evidence: score(evidence, model)["probability"].to_numpy()


def fit_logistic_regression(labelled: pd.DataFrame) -> Scorer:
    """Fit a baseline with the model's features and weights that scores each gene independently."""

    def build_design_matrix(evidence: pd.DataFrame) -> Floats:
        return build_feature_matrix(evidence, pd.factorize(evidence["signal_id"])[0], FEATURES).T

    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(
        build_design_matrix(labelled),
        labelled["label"],
        logisticregression__sample_weight=compute_gene_weights(labelled),
    )
    return lambda evidence: model.predict_proba(build_design_matrix(evidence))[:, 1]


def score_by_distance(evidence: pd.DataFrame, column: str = "dist_body") -> Floats:
    """Return, for each row, its signal's minimum log1p(`column`) minus the row's value."""
    log_distance = evidence[column].transform(np.log1p)
    return (log_distance.groupby(evidence["signal_id"]).transform("min") - log_distance).to_numpy()


def compute_ranking_metrics(
    labelled: pd.DataFrame, scores: Mapping[str, Floats], *, resamples: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """Compute `ap`, `top_1` and, for probabilities, `calibration_error`, with 95% intervals.

    Args:
        scores: By method, one score per row of `labelled`.
        resamples: The number of bootstrap samples, shared by all methods. The sampling unit is a
            causal gene with all of its signals.

    Returns:
        The columns `method`, `measure`, `value`, `low` and `high`.
    """
    labels = labelled["label"].to_numpy(bool)
    signal_ids = labelled["signal_id"]
    signal_indices = pd.factorize(signal_ids)[0]
    causal_genes = labelled[labels].groupby("signal_id")["gene_id"].min()
    clusters = pd.factorize(signal_ids.map(causal_genes).fillna(signal_ids))[0]
    bootstrap_weights = draw_cluster_bootstrap_weights(
        clusters, resamples, np.random.default_rng(seed)
    )
    weights = np.vstack([np.ones(len(labels)), bootstrap_weights])  # row 0: the point estimate
    records = []
    for method, values in scores.items():
        metrics = {
            "ap": compute_average_precision(labels, values, weights),
            "top_1": compute_top_one_accuracy(labels, values, signal_indices, weights),
        }
        if values.min() >= 0 and _MIN_TOP_PROBABILITY < values.max() <= 1:
            metrics["calibration_error"] = compute_calibration_error(labels, values, weights)
        for name, estimates in metrics.items():
            records.append((method, name, estimates[0], *np.quantile(estimates, [0.025, 0.975])))
    return pd.DataFrame(records, columns=["method", "measure", "value", "low", "high"])
