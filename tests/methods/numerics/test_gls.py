"""Whitening of correlated gene statistics."""

import numpy as np
import pytest
from scipy.linalg import toeplitz

from locusmith.methods.numerics.gls import (
    Whitening,
    compute_diagonal_shift,
    compute_inverse_cholesky,
)

# Truncated at a distance, so that it has negative eigenvalues.
CORRELATIONS = toeplitz(np.r_[1, 0.8, 0.6, np.zeros(87)]).astype(np.float32)


def test_diagonal_shift_equals_most_negative_eigenvalue():
    matrices = [
        np.eye(200, dtype=np.float32),
        CORRELATIONS[:20, :20],
        CORRELATIONS,
        0.5 * CORRELATIONS,
    ]
    assert compute_diagonal_shift(matrices) == pytest.approx(
        -np.linalg.eigvalsh(CORRELATIONS)[0], abs=1e-5
    )
    assert compute_diagonal_shift(matrices[:1]) == 0


@pytest.mark.parametrize("correlation", [0.3, 0.99])
def test_banded_whitening_matches_dense_product(correlation):
    factor = compute_inverse_cholesky(toeplitz(correlation ** np.arange(300)), 1)
    whitening = Whitening(300, [np.arange(300)], [factor])
    values = np.random.default_rng(0).standard_normal((3, 300), np.float32)
    np.testing.assert_allclose(whitening.apply(values), values @ factor.T, atol=1e-5)
    np.testing.assert_allclose(whitening.apply_transpose(values), values @ factor, atol=1e-5)


def test_inverse_cholesky_contains_no_subnormal_numbers():
    factor = compute_inverse_cholesky(toeplitz(np.r_[1, 0.3, np.zeros(198)]), 1)
    assert np.abs(factor[factor != 0]).min() > np.finfo(np.float32).tiny
