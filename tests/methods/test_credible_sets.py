"""Construction of credible sets."""

import numpy as np

from locusmith.methods.credible_sets import credible_set


def test_credible_set_stops_at_coverage():
    assert credible_set(np.array([0.04, 0.6, 0.06, 0.3])).tolist() == [1, 3, 2]
    assert credible_set(np.array([0.01, 0.99])).tolist() == [1]
