"""Metrics of how well scores rank causal genes.

`label` (true for a causal gene), `score` and `signal` have shape (rows,). With `weight` of shape
(rows,) a metric is a scalar; with shape (resamples, rows) it has one value per resample.
"""

import numpy as np

from locusmith.array_types import Bools, Floats, Ints


def compute_average_precision(label: Bools, score: Floats, weight: Floats) -> Floats:
    """Return the mean, over causal rows, of the precision at that row's `score` as threshold."""
    order = np.argsort(-score)
    sorted_scores, weight = score[order], weight[..., order]
    true_positive_weights = weight * label[order]
    last_tie_indices = np.searchsorted(-sorted_scores, -sorted_scores[label[order]], "right") - 1
    predicted_weight = weight.cumsum(axis=-1)[..., last_tie_indices]
    precision = true_positive_weights.cumsum(axis=-1)[..., last_tie_indices] / np.where(
        predicted_weight > 0, predicted_weight, 1
    )
    return (precision * true_positive_weights[..., label[order]]).sum(
        axis=-1
    ) / true_positive_weights.sum(axis=-1)


def compute_top_one_accuracy(label: Bools, score: Floats, signal: Ints, weight: Floats) -> Floats:
    """Return the fraction of signals whose top `score` is causal.

    Each of k rows tied for the top `score` has weight 1/k.
    """
    max_scores = np.full(signal.max() + 1, -np.inf)
    np.maximum.at(max_scores, signal, score)
    is_top_score = score == max_scores[signal]
    tie_weights = is_top_score / np.bincount(signal, is_top_score)[signal]
    return weight @ (tie_weights * label) / (weight @ tie_weights)


def compute_calibration_error(
    label: Bools,
    probability: Floats,
    weight: Floats,
    *,
    min_probability: float = 0.1,
    bin_count: int = 5,
) -> Floats:
    """Return the expected calibration error above `min_probability`, in equal-width bins."""
    is_included = probability > min_probability
    edges = np.linspace(min_probability, 1, bin_count + 1)[1:-1]
    bin_mask = np.digitize(probability[is_included], edges)[:, None] == np.arange(bin_count)
    residual_sums = (weight[..., is_included] * (label - probability)[is_included]) @ bin_mask
    return np.abs(residual_sums).sum(axis=-1) / weight[..., is_included].sum(axis=-1)


def draw_cluster_bootstrap_weights(
    cluster: Ints, resample_count: int, rng: np.random.Generator
) -> Floats:
    """Return (`resample_count`, rows) weights from resampling `cluster`, numbered from 0."""
    cluster_count = int(cluster.max()) + 1
    probabilities = np.full(cluster_count, 1 / cluster_count)
    return rng.multinomial(cluster_count, probabilities, resample_count).astype(float)[:, cluster]
