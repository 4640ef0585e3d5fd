"""Clustering of correlated gene features, to interpret PoPS coefficients (Weeks et al. 2023)."""

import numpy as np

from locusmith.array_types import Floats, Ints
from locusmith.methods.features import Features, standardise_dense

_COMPONENT_COUNT = 50
_OVERSAMPLING_COUNT = 10
_POWER_ITERATIONS = 2
_MIN_CLUSTER_R2 = 0.12  # Weeks et al. 2023
# Hierarchical linkage needs all pairwise distances, so its input size is capped.
_MAX_LINKAGE_FEATURES = 5000


def cluster_features(features: Features, importance: Floats) -> Ints:
    """Cluster `features` by complete linkage on r^2 between their principal component scores.

    Only the features with the highest `importance` (features,) enter the linkage. Each remaining
    feature joins a cluster if its r^2 with all linked members exceeds `_MIN_CLUSTER_R2`, and is
    otherwise a singleton. Returns (features,) cluster labels.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    labels = -1 - np.arange(len(features))
    if len(features) < 3:
        return labels
    scores = _compute_component_scores(features)
    unit_scores = (standardise_dense(scores) / np.sqrt(scores.shape[1])).astype(np.float32)
    linked, remaining = np.split(np.argsort(-importance, kind="stable"), [_MAX_LINKAGE_FEATURES])
    distances = 1 - squareform(unit_scores[linked] @ unit_scores[linked].T, checks=False) ** 2
    dendrogram = linkage(distances.clip(0), "complete")
    labels[linked] = fcluster(dendrogram, 1 - _MIN_CLUSTER_R2, "distance")
    linked = linked[np.argsort(labels[linked], kind="stable")]
    cluster_labels, cluster_starts = np.unique(labels[linked], return_index=True)
    for batch in np.array_split(remaining, len(remaining) // _MAX_LINKAGE_FEATURES + 1):
        r2 = (unit_scores[batch] @ unit_scores[linked].T) ** 2
        min_r2 = np.minimum.reduceat(r2, cluster_starts, axis=1)
        has_cluster = min_r2.max(axis=1) > _MIN_CLUSTER_R2
        labels[batch[has_cluster]] = cluster_labels[min_r2.argmax(axis=1)[has_cluster]]
    return labels


def _compute_component_scores(features: Features) -> Floats:
    """Return (features, components) scores from a randomised truncated SVD (Halko et al. 2011)."""
    rank = min(_COMPONENT_COUNT + _OVERSAMPLING_COUNT, len(features))
    scores: Floats = np.random.default_rng(0).standard_normal((rank, len(features)))
    for _ in range(_POWER_ITERATIONS):
        axes = np.linalg.qr(features.combine(scores).T).Q.T
        scores = features.project(axes)
    left_vectors, singular_values, _ = np.linalg.svd(scores.T, full_matrices=False)
    return (left_vectors * singular_values)[:, :_COMPONENT_COUNT]
