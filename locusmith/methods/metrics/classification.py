"""Classification metrics, comparison of two models, and fold assignment."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from locusmith.array_types import Bools, Floats, Ints


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix and its rates. The field names are output columns."""

    precision: float
    recall: float
    tp: int
    fp: int
    tn: int
    fn: int
    specificity: float
    fdr: float


@dataclass(frozen=True)
class Reclassification:
    """Net reclassification improvement (NRI). The field names are output columns."""

    positives: float  # net fraction of positives whose score rose
    negatives: float  # net fraction of negatives whose score fell
    nri: float
    se: float
    p_value: float


def divide_or_nan(numerator: float, denominator: float) -> float:
    """Return `numerator` / `denominator`, or NaN if `denominator` is 0."""
    return numerator / denominator if denominator else np.nan


def compute_wilson_interval(successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """Return the 95% Wilson bounds on `successes` / `trials`, with NaN where `trials` is 0."""
    z2, trials = ndtri(0.975) ** 2, np.where(trials > 0, trials, np.nan)
    half_width = np.sqrt(z2 * (successes * (trials - successes) / trials + z2 / 4))
    low, high = ((successes + z2 / 2 + sign * half_width) / (trials + z2) for sign in (-1, 1))
    return low.clip(0, 1), high.clip(0, 1)


def compute_confusion(label: Bools, predicted: Bools) -> Confusion:
    """Compare (rows,) `predicted` with the true `label`."""
    tn, fp, fn, tp = np.bincount(2 * label + predicted, minlength=4).tolist()
    precision = divide_or_nan(tp, tp + fp)
    return Confusion(
        precision,
        divide_or_nan(tp, tp + fn),
        tp,
        fp,
        tn,
        fn,
        divide_or_nan(tn, tn + fp),
        1 - precision,
    )


def compute_reclassification(
    label: Bools, old: Floats, new: Floats, cluster: Ints
) -> Reclassification:
    """Compute the NRI of `new` over `old` (Pencina et al. 2008), for binary calls or scores.

    All arrays are (rows,). The genes of a signal are not independent, so the standard error is
    the sandwich estimate over `cluster`, which is numbered from 0.
    """
    gain = np.sign(new.astype(float) - old) * np.where(label, 1, -1)
    positive_gain, negative_gain = gain[label].mean(), gain[~label].mean()
    influence = np.where(
        label, (gain - positive_gain) / label.sum(), (gain - negative_gain) / (~label).sum()
    )
    totals = np.bincount(cluster, influence)
    se = float(np.sqrt(totals @ totals * divide_or_nan(len(totals), len(totals) - 1)))
    return Reclassification(
        positive_gain,
        negative_gain,
        positive_gain + negative_gain,
        se,
        2 * ndtr(-abs(divide_or_nan(positive_gain + negative_gain, se))),
    )


def assign_balanced_folds(positives: Ints, n_folds: int) -> Ints:
    """Assign each group to one of `n_folds` folds, balancing the (groups,) counts `positives`.

    Groups are assigned in decreasing order of size, each to the fold with the fewest positives.
    """
    folds, fold_totals = np.empty(len(positives), int), np.zeros(n_folds, int)
    for group in np.argsort(-positives, kind="stable"):
        folds[group] = fold_totals.argmin()
        fold_totals[folds[group]] += positives[group]
    return folds
