"""Generalised least squares over genes, whose errors are correlated within a chromosome."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.linalg import eigvalsh, lapack

from locusmith.array_types import Bools, Floats, Ints
from locusmith.methods.features import Block, Features

# A direction that retains less than this fraction of its variance is float32 rounding error.
_MIN_VARIANCE_FRACTION = 1e-4
_MIN_FACTOR_ENTRY = 1e-10  # smaller entries of an inverse Cholesky factor are set to 0
_BAND_ROWS = 64


@dataclass(frozen=True)
class Whitening:
    """The block-diagonal map W from all genes' values to tested genes' decorrelated values."""

    n_genes: int
    tested: Sequence[Ints]  # gene indices, per chromosome
    factors: Sequence[Floats | None]  # inverse Cholesky factors; None for uncorrelated genes

    def get_spans(self) -> list[slice]:
        """Return each chromosome's column range in the whitened values."""
        return [slice(*pair) for pair in pairwise(np.cumsum([0, *map(len, self.tested)]))]

    @cached_property
    def _bands(self) -> list[list[tuple[slice, slice]]]:
        return [
            [] if factor is None else list(_iter_band_blocks(factor)) for factor in self.factors
        ]

    def apply_by_chromosome(self, values: Block) -> Iterator[Floats]:
        """Yield each chromosome's whitened columns of `values` (k, genes)."""
        for genes, factor, band in zip(self.tested, self.factors, self._bands, strict=True):
            if sparse.issparse(values):
                part = values[:, genes]
                yield part.toarray() if factor is None else part @ factor.T
                continue
            part = values.take(genes, axis=1).astype(np.float32, copy=False)
            if factor is not None:
                # Reverse order allows an in-place update, as the factor is lower triangular.
                for rows, columns in reversed(band):
                    part[:, rows] = part[:, columns] @ factor[rows, columns].T
            yield part

    def apply(self, values: Block) -> Floats:
        """Return `values` @ W', mapping (k, genes) to (k, tested)."""
        return np.hstack(list(self.apply_by_chromosome(values)))

    def apply_transpose(self, whitened: Floats) -> Floats:
        """Return `whitened` @ W, mapping (k, tested) to (k, genes)."""
        values = np.zeros((len(whitened), self.n_genes), np.float32)
        parts = zip(self.tested, self.factors, self._bands, self.get_spans(), strict=True)
        for genes, factor, band, span in parts:
            part = source = whitened[:, span]
            if factor is not None:
                part = np.zeros_like(source)
                for rows, columns in band:
                    part[:, columns] += source[:, rows] @ factor[rows, columns]
            values[:, genes] = part
        return values


def _iter_band_blocks(factor: Floats) -> Iterator[tuple[slice, slice]]:
    """Yield row blocks of the banded `factor`, each with its range of non-zero columns."""
    for start in range(0, len(factor), _BAND_ROWS):
        rows = slice(start, start + _BAND_ROWS)
        yield rows, slice(int(factor[rows].any(axis=0).argmax()), rows.stop)


def compute_diagonal_shift(matrices: Iterable[Floats]) -> float:
    """Return the minimum diagonal shift that makes all `matrices` positive semidefinite."""
    shift = 0.0
    for matrix in sorted(matrices, key=len):
        # The current shift usually suffices, and Cholesky tests that at a tenth of the cost.
        if _factorise_cholesky(matrix, shift)[1]:
            smallest = eigvalsh(matrix, subset_by_index=(0, 0), check_finite=False)[0]
            shift = max(shift, -float(smallest))
    return shift


def _factorise_cholesky(correlations: Floats, added_variance: float) -> tuple[Floats, int]:
    """Return the lower Cholesky factor and LAPACK's status, which is non-zero on failure."""
    covariance = np.array(correlations.T, np.float32, order="F")
    covariance[np.diag_indices_from(covariance)] += added_variance
    return lapack.spotrf(covariance, lower=True, overwrite_a=True)


def compute_inverse_cholesky(correlations: Floats, added_variance: float) -> Floats:
    """Return L^-1, where L L' = `correlations` + `added_variance` I."""
    factor, failed = _factorise_cholesky(correlations, added_variance)
    assert not failed, f"added_variance={added_variance} does not make the matrix positive definite"
    inverse = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
    # Entries decay with distance from the diagonal, and subnormals slow products twentyfold.
    inverse[np.abs(inverse) < _MIN_FACTOR_ENTRY] = 0
    return inverse


class FoldRegressions:
    """Batched GLS fits. Each fold has separate training chromosomes and covariate effects."""

    def __init__(self, whitening: Whitening, covariates: Floats, fold_mask: Bools) -> None:
        """Take (q, genes) `covariates` on similar scales and a (folds, chromosomes) `fold_mask`."""
        self.whitening, self._fold_mask = whitening, fold_mask.astype(np.float64)
        self.training = np.repeat(fold_mask, [len(genes) for genes in whitening.tested], axis=1)
        whitened = whitening.apply(covariates).astype(np.float64)
        _, singular_values, directions = np.linalg.svd(whitened, full_matrices=False)
        basis = directions[singular_values > _MIN_VARIANCE_FRACTION * singular_values[0]]
        grams = np.stack([basis[:, span] @ basis[:, span].T for span in whitening.get_spans()])
        self._inverses = np.linalg.pinv(
            np.tensordot(self._fold_mask, grams, 1), _MIN_VARIANCE_FRACTION, hermitian=True
        )
        self._basis = basis.astype(np.float32)

    def compute_residuals(self, whitened: Floats) -> Floats:
        """Return (folds, tested) residuals of `whitened` on the covariates, 0 at held-out genes."""
        masked = np.where(self.training, whitened, np.float32(0))
        effects = np.matvec(self._inverses, masked @ self._basis.T).astype(np.float32)
        return np.where(self.training, masked - effects @ self._basis, np.float32(0))

    def compute_marginal_z(self, features: Features, residuals: Floats) -> Floats:
        """Return (folds, features) covariate-adjusted z-scores, with 0 for a collinear feature."""
        variances = np.hstack([self._compute_residual_variance(block) for block in features.blocks])
        products = features.project(self.whitening.apply_transpose(residuals))
        total = np.sum(residuals**2, axis=1, keepdims=True, dtype=np.float64)
        explained = products**2 / variances
        n = self.training.sum(axis=1, keepdims=True)
        return np.sign(products) * np.sqrt(n * explained / np.maximum(total - explained, 1e-12))

    def _compute_residual_variance(self, block: Block) -> Floats:
        """Return the (folds, features) variance of `block` after projecting out the covariates."""
        squares, products = [], []
        parts = self.whitening.apply_by_chromosome(block)
        for span, whitened in zip(self.whitening.get_spans(), parts, strict=True):
            squares.append(np.vecdot(whitened, whitened))
            products.append(whitened @ self._basis[:, span].T)
        total, covariate_products = (
            self._fold_mask @ squares,
            np.tensordot(self._fold_mask, products, 1),
        )
        residual = total - np.vecdot(covariate_products @ self._inverses, covariate_products)
        return np.where(residual > _MIN_VARIANCE_FRACTION * total, residual, np.inf)
