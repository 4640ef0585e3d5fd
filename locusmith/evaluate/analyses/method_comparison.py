"""`evaluate precision-recall` and `evaluate agreement` (Weeks et al. 2023, Figure 4)."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from locusmith.errors import InputError
from locusmith.evaluate import plots
from locusmith.evaluate.candidates import (
    LOCUSMITH,
    NEAREST_GENE,
    NOMINATIONS,
    POPS,
    Location,
    load_candidates,
)
from locusmith.evaluate.result import Evaluation
from locusmith.methods.metrics.classification import compute_wilson_interval, divide_or_nan
from locusmith.settings.evaluate import CandidateWindowSettings, ScoreSettings

_BUILT_IN_METHODS = (LOCUSMITH, NEAREST_GENE, POPS, NOMINATIONS)


def evaluate_precision_recall(
    locations: Sequence[Location], scores: ScoreSettings, locus: CandidateWindowSettings
) -> Evaluation:
    """Compute the precision and recall of each method in the labelled tables `locations`.

    Each pair of methods is evaluated too, on the intersection of their calls.
    """
    candidates = load_candidates(locations, scores, _BUILT_IN_METHODS, locus.window)
    is_labelled = candidates.select_labelled_signals()
    candidates.require_any_method()
    is_causal = candidates.pairs.loc[is_labelled, "label"] == 1
    calls = pd.DataFrame(candidates.calls)[is_labelled]
    method_pairs = combinations_with_replacement(calls.columns, 2)
    table = pd.DataFrame(
        {
            "method": first,
            "and_method": None if first == second else second,
            "prioritised": (joint_calls := calls[first] & calls[second]).sum(),
            "correct": (joint_calls & is_causal).sum(),
            "positives": is_causal.sum(),
        }
        for first, second in sorted(method_pairs, key=lambda pair: pair[0] != pair[1])
    )
    for metric, denominator in {"precision": "prioritised", "recall": "positives"}.items():
        table[metric] = table["correct"] / table[denominator]
        interval = compute_wilson_interval(
            table["correct"].to_numpy(), table[denominator].to_numpy()
        )
        table[f"{metric}_low"], table[f"{metric}_high"] = interval
    return Evaluation({"precision_recall": table}, _plot_precision_recall(table), candidates.notes)


def evaluate_agreement(
    locations: Sequence[Location], scores: ScoreSettings, locus: CandidateWindowSettings
) -> Evaluation:
    """Compute the agreement of each pair of methods in the stores or tables `locations`.

    Agreement is the fraction of signals with a common call, among those where both call a gene.
    """
    candidates = load_candidates(locations, scores, _BUILT_IN_METHODS, locus.window)
    if len(candidates.calls) < 2:
        raise InputError(
            f"{candidates.name} has {len(candidates.calls)} methods; expected at least 2. "
            "Pass --score to add one."
        )
    signal_indices = candidates.pairs["signal"].to_numpy()
    calls = {method: mask.to_numpy() for method, mask in candidates.calls.items()}
    has_call = {method: np.bincount(signal_indices, mask) > 0 for method, mask in calls.items()}
    records = []
    for first, second in combinations_with_replacement(calls, 2):
        signal_count = int(np.sum(has_call[first] & has_call[second]))
        agreement_count = len(np.unique(signal_indices[calls[first] & calls[second]]))
        records.append(
            {
                "method": first,
                "other_method": second,
                "signals": signal_count,
                "same_gene": agreement_count,
                "agreement": divide_or_nan(agreement_count, signal_count),
            }
        )
    table = pd.DataFrame(records)
    texts = table["agreement"].map("{:.0%}\n".format) + table["signals"].map("{:,}".format)
    values, cell_labels = (
        table.assign(cell=cells)
        .pivot(index="other_method", columns="method", values="cell")
        .loc[list(calls), list(calls)]
        for cells in (table["agreement"], texts)
    )
    title = "Same gene, where both methods call one"
    figure = plots.plot_heatmap(values, cell_labels, title, signed=False)
    return Evaluation({"agreement": table}, figure, candidates.notes)


def _plot_precision_recall(table: pd.DataFrame) -> Figure:
    figure, (single_axes, pair_axes) = plots.create_figure(1, 2, 11, 5.2)
    is_single = table["and_method"].isna()
    styles = plots.assign_styles(table.loc[is_single, "method"])
    for record in table[is_single].to_dict("records"):
        (colour, marker), x, y = styles[record["method"]], record["recall"], record["precision"]
        single_axes.vlines(x, record["precision_low"], record["precision_high"], colour, lw=1)
        single_axes.hlines(y, record["recall_low"], record["recall_high"], colour, lw=1)
        single_axes.plot(x, y, marker, c=colour, ms=8, label=plots.escape_label(record["method"]))
    for record in table[~is_single].to_dict("records"):
        colour, marker = styles[record["method"]][0], styles[record["and_method"]][1]
        pair_axes.plot(record["recall"], record["precision"], marker, c=colour, ms=8, mec="white")
    titles = {
        single_axes: "Each method, with 95% intervals",
        pair_axes: "Pairs (colour: first method; marker: second)",
    }
    for axes, title in titles.items():
        axes.set(
            title=title, xlabel="Recall", ylabel="Precision", xlim=(-0.02, 1.02), ylim=(0, 1.03)
        )
        axes.grid(color="#EEEEEE")
    figure.legend(loc="outside upper center", ncols=min(len(styles), 6), frameon=False)
    return figure
