"""Tail probabilities of weighted chi-square sums, compared with closed forms."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

from locusmith.methods.numerics.chi_square_sum import compute_log_upper_tail


@pytest.mark.parametrize("count", [1, 2, 7, 60, 500, 3000])
@pytest.mark.parametrize("p", [1 - 1e-9, 0.9, 0.5, 0.3, 1e-3, 1e-20, 1e-300])
def test_tail_matches_chi_square_for_equal_weights(count, p):
    q = stats.chi2.isf(p, count)
    result = compute_log_upper_tail(3 * q, np.full(count, 3.0))
    assert result == pytest.approx(stats.chi2.logsf(q, count), rel=1e-6)


@pytest.mark.parametrize("q", [5, 60, 700, 27_000, 1e6])
def test_tail_matches_sum_of_exponentials_for_paired_weights(q):
    # Two chi-squares of one weight add up to an exponential, and those sum in closed form.
    weights = np.array([20, 7, 1.5, 0.01])
    coefficients = [np.prod(w / (w - weights[weights != w])) for w in weights]
    expected = logsumexp(-q / (2 * weights), b=coefficients)
    assert compute_log_upper_tail(q, weights.repeat(2)) == pytest.approx(
        expected, rel=1e-8, abs=1e-8
    )
