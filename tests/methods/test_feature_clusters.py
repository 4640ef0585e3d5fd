"""Clustering of gene features."""

import numpy as np
import pytest

from locusmith.methods import feature_clusters
from locusmith.methods.feature_clusters import cluster_features
from locusmith.methods.features import (
    Features,
    standardise_dense,
)


@pytest.mark.parametrize("linkage_limit", [5000, 12])
def test_cluster_features_groups_programs_regardless_of_sign(monkeypatch, linkage_limit):
    monkeypatch.setattr(feature_clusters, "_MAX_LINKAGE_FEATURES", linkage_limit)
    rng, programs = np.random.default_rng(0), np.arange(120) % 4
    values = rng.standard_normal((4, 800))[programs] * rng.choice([-1, 1], (120, 1))
    block = standardise_dense(values + rng.standard_normal(values.shape)).astype(np.float32)
    features = Features([block], np.zeros(len(block), np.float32))
    labels = cluster_features(features, -np.arange(120.0))
    np.testing.assert_array_equal(labels[:, None] == labels, programs[:, None] == programs)
