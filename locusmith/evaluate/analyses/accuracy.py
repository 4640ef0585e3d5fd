"""`evaluate accuracy`: scores against labels (Mountjoy et al. 2021, Table 1 and Figure 2)."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from locusmith.array_types import Bools, Floats
from locusmith.evaluate import plots
from locusmith.evaluate.candidates import (
    LOCUSMITH,
    NEAREST_GENE,
    NEAREST_TSS,
    POPS,
    CandidateGenes,
    Location,
    load_candidates,
)
from locusmith.evaluate.learners import compute_ranking_metrics, score_by_distance
from locusmith.evaluate.result import Evaluation
from locusmith.methods.metrics.classification import (
    compute_confusion,
    compute_reclassification,
    compute_wilson_interval,
)
from locusmith.settings.evaluate import ScoreSettings

BASELINES = (NEAREST_GENE, NEAREST_TSS)
_CALIBRATION_BIN_EDGES = np.arange(11) / 10
# The bootstrap's weight matrix is (resamples, rows), so large inputs get fewer resamples.
_MAX_RESAMPLED_ROWS = 20_000_000
_MIN_RESAMPLES, _MAX_RESAMPLES = 100, 1000


@dataclass(frozen=True)
class Predictions:
    """One method's output, with one element per labelled signal-gene pair."""

    scores: Floats  # finite; high is best
    calls: Bools

    @property
    def is_continuous(self) -> bool:
        return len(np.unique(self.scores)) > 2

    @property
    def is_probability(self) -> bool:
        return bool(self.scores.min() >= 0 and self.scores.max() <= 1 and self.is_continuous)


def evaluate_accuracy(
    locations: Sequence[Location], scores: ScoreSettings, seed: int = 0
) -> Evaluation:
    """Evaluate the existing scores in the labelled tables at `locations`. Nothing is trained."""
    candidates = load_candidates(locations, scores, [LOCUSMITH, POPS, *BASELINES])
    is_labelled = candidates.select_labelled_signals()
    candidates.require_any_method()
    pairs, methods = candidates.pairs[is_labelled], collect_predictions(candidates, is_labelled)
    first_method, *other_methods = methods
    tables = {
        "accuracy": build_classification_table(pairs, methods, seed),
        "accuracy_calibration": build_calibration_table(pairs, methods),
        "accuracy_reclassification": build_reclassification_table(
            pairs, methods, first_method, other_methods
        ),
    }
    figure, axes = plots.create_figure(1, 3, 13, 4.8)
    plot_curves(axes, pairs, methods)
    return Evaluation(tables, figure, candidates.notes)


def collect_predictions(candidates: CandidateGenes, mask: pd.Series) -> dict[str, Predictions]:
    """Return each method's predictions for the pairs in `mask`. Unscored genes rank last.

    The nearest-gene baselines are binary, as in the paper. `graded_distance` ranks every gene by
    distance, and is a stronger baseline.
    """
    methods, signal_indices = {}, candidates.pairs["signal"]
    for method, all_values in candidates.scores.items():
        calls, values = candidates.calls[method][mask], all_values[mask]
        if method in BASELINES:
            values = calls = values == values.groupby(signal_indices).transform("max")
        elif missing_count := values.isna().sum():
            candidates.notes.append(
                f"{method}: {missing_count:,} genes have no score, and rank last."
            )
        methods[method] = Predictions(_replace_non_finite(values.astype(float)), calls.to_numpy())
    if NEAREST_GENE in methods:
        proximity = score_by_distance(candidates.pairs[mask].assign(signal_id=signal_indices))
        methods["graded_distance"] = Predictions(
            _replace_non_finite(pd.Series(proximity)), methods[NEAREST_GENE].calls
        )
    return methods


def build_classification_table(
    pairs: pd.DataFrame, methods: Mapping[str, Predictions], seed: int
) -> pd.DataFrame:
    """Return ranking metrics and confusion counts against `pairs["label"]`, one row per method."""
    labels = pairs["label"].to_numpy(bool)
    metrics = compute_ranking_metrics(
        pairs.assign(signal_id=pairs["signal"].astype(str)),
        {method: predictions.scores for method, predictions in methods.items()},
        resamples=int(np.clip(_MAX_RESAMPLED_ROWS // len(pairs), _MIN_RESAMPLES, _MAX_RESAMPLES)),
        seed=seed,
    ).set_index(["method", "measure"])
    return pd.DataFrame(
        {
            "method": method,
            "average_precision": metrics.loc[(method, "ap"), "value"],
            "ap_low": metrics.loc[(method, "ap"), "low"],
            "ap_high": metrics.loc[(method, "ap"), "high"],
            "auc": roc_auc_score(labels, predictions.scores),
            "top_1": metrics.loc[(method, "top_1"), "value"],
            **asdict(compute_confusion(labels, predictions.calls)),
            "positives": labels.sum(),
            "negatives": (~labels).sum(),
        }
        for method, predictions in methods.items()
    )


def build_calibration_table(
    pairs: pd.DataFrame, methods: Mapping[str, Predictions]
) -> pd.DataFrame:
    """Return the fraction of causal `pairs` in score bins of 0.1, for each probabilistic method."""
    probabilities = {
        method: predictions.scores
        for method, predictions in methods.items()
        if predictions.is_probability
    }
    scores = pd.DataFrame(probabilities, pairs.index).join(pairs["label"])
    scores = scores.melt("label", var_name="method", value_name="score")
    bin_indices = np.digitize(scores["score"].astype(float), _CALIBRATION_BIN_EDGES[1:-1])
    scores["bin_start"] = _CALIBRATION_BIN_EDGES[bin_indices]
    table = scores.groupby(["method", "bin_start"], as_index=False).agg(
        genes=("label", "size"), mean_score=("score", "mean"), causal=("label", "mean")
    )
    gene_counts = table["genes"].to_numpy(float)
    low, high = compute_wilson_interval(table["causal"].to_numpy(float) * gene_counts, gene_counts)
    return table.assign(low=low, high=high)


def build_reclassification_table(
    pairs: pd.DataFrame,
    methods: Mapping[str, Predictions],
    method: str,
    comparators: Sequence[str],
) -> pd.DataFrame:
    """Return the net reclassification improvement of `method` over each of `comparators`.

    Calls are always compared, and scores too if both methods output probabilities.
    """
    labels = pairs["label"].to_numpy(bool)
    causal_genes = pairs[labels].groupby("signal")["gene_id"].min()
    clusters = pd.factorize(pairs["signal"].map(causal_genes))[0]
    records = []
    for comparator in comparators:
        old, new = methods[comparator], methods[method]
        comparisons = {"calls": (old.calls.astype(float), new.calls.astype(float))}
        if old.is_probability and new.is_probability:
            comparisons["continuous"] = old.scores, new.scores
        for kind, (old_values, new_values) in comparisons.items():
            improvement = asdict(compute_reclassification(labels, old_values, new_values, clusters))
            records.append(
                {"method": method, "compared_with": comparator, "kind": kind, **improvement}
            )
    return pd.DataFrame(records, columns=None if records else ["method", "compared_with", "kind"])


def plot_curves(
    axes: Sequence[Axes], pairs: pd.DataFrame, methods: Mapping[str, Predictions]
) -> None:
    """Plot the calibration, precision-recall and ROC curves on the first three `axes`."""
    calibration_axes, pr_axes, roc_axes = axes[:3]
    labels, bins = pairs["label"].to_numpy(bool), build_calibration_table(pairs, methods)
    for index, (method, (colour, marker)) in enumerate(plots.assign_styles(methods).items()):
        predictions = methods[method]
        if predictions.is_continuous:
            precision, recall, _ = precision_recall_curve(labels, predictions.scores)
            pr_axes.plot(recall, precision, color=colour, drawstyle="steps-post")
            roc_axes.plot(*roc_curve(labels, predictions.scores)[:2], color=colour)
        counts = compute_confusion(labels, predictions.calls)
        style: dict[str, Any] = {"color": colour, "marker": marker, "mec": "white", "ms": 8}
        style["zorder"] = 2 + len(methods) - index
        pr_axes.plot(counts.recall, counts.precision, label=plots.escape_label(method), **style)
        roc_axes.plot(1 - counts.specificity, counts.recall, **style)
        method_bins = bins[bins["method"] == method]
        x = method_bins["mean_score"]
        calibration_axes.vlines(x, method_bins["low"], method_bins["high"], colour, linewidth=1)
        calibration_axes.plot(x, method_bins["causal"], **style)
    for subplot in (calibration_axes, roc_axes):
        subplot.plot([0, 1], [0, 1], "--", color=plots.GREY, linewidth=1, zorder=0)
    limits = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
    calibration_axes.set(
        title="Calibration", xlabel="Probability", ylabel="Fraction causal", **limits
    )
    pr_axes.set(
        title="Precision-recall (markers: calls)", xlabel="Recall", ylabel="Precision", **limits
    )
    roc_axes.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate", **limits)
    pr_axes.figure.legend(loc="outside upper center", ncols=min(len(methods), 6), frameon=False)


def _replace_non_finite(values: pd.Series) -> Floats:
    """Replace NaN and -inf by a value that ranks last, and +inf by one that ranks first."""
    finite = values[np.isfinite(values)]
    lowest = 0 if finite.between(0, 1).all() else finite.min() - 1
    return np.nan_to_num(values, nan=lowest, neginf=lowest, posinf=finite.max() + 1)
