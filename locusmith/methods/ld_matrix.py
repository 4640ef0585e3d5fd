"""LD from a precomputed correlation matrix, dense or banded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats, Ints

# Negative eigenvalues up to this magnitude are tolerated as rounding error. Heuristic.
_EIGENVALUE_TOLERANCE = 0.01
_MAX_GATHERED_ENTRIES = 2**18  # bounds the memory of index arrays


@dataclass(frozen=True)
class MatrixLD:
    """`LD` backed by a (p, p) `matrix` that was estimated from `n_samples` samples."""

    matrix: Floats
    n_samples: int

    def multiply(self, effects: Floats) -> Floats:
        return self.matrix @ effects.astype(self.matrix.dtype)

    def between(self, rows: Ints | slice, columns: Ints | slice) -> Floats:
        if isinstance(rows, slice) or isinstance(columns, slice):
            return self.matrix[rows, columns].copy()
        return self.matrix[np.ix_(rows, columns)]


class BandedLD:
    """`LD` backed by the lower band of a symmetric matrix, which is 0 outside the band.

    `blocks` partition the matrix's rows. Block k, times `scale`, has the columns from
    `first_columns[k]` to that of its last row. Variant i is row `order[i]` of the matrix.
    """

    def __init__(
        self,
        blocks: Sequence[Ints],
        first_columns: Sequence[int],
        order: Ints,
        n_samples: int,
        scale: float,
    ) -> None:
        self.n_samples, self._order = n_samples, order
        self._values = np.empty(sum(block.size for block in blocks), np.float32)
        self._blocks: list[tuple[int, int, Floats]] = []  # first row, first column, values
        row_counts = [len(block) for block in blocks]
        self._first_columns = np.repeat(first_columns, row_counts)
        # Entry (i, j) of the band is `_values[_row_offsets[i] + j]`.
        self._row_offsets = np.empty(sum(row_counts), np.int64)
        offset = row = 0
        for block, first_column in zip(blocks, first_columns, strict=True):
            values = self._values[offset : offset + block.size].reshape(block.shape)
            np.multiply(block, np.float32(scale), out=values)
            self._blocks.append((row, first_column, values))
            row_starts = offset + block.shape[1] * np.arange(len(block))
            self._row_offsets[row : row + len(block)] = row_starts - first_column
            offset, row = offset + block.size, row + len(block)

    def multiply(self, effects: Floats) -> Floats:
        weights = np.bincount(self._order, effects).astype(np.float32)
        product = np.zeros_like(weights)
        for start, first_column, values in self._blocks:
            stop = start + len(values)
            product[start:stop] += values @ weights[first_column:stop]
            product[first_column:start] += weights[start:stop] @ values[:, : start - first_column]
        return product[self._order]

    def between(self, rows: Ints | slice, columns: Ints | slice) -> Floats:
        row_indices, column_indices = self._order[rows, None], self._order[columns]
        result = np.empty((len(row_indices), len(column_indices)), np.float32)
        step = _MAX_GATHERED_ENTRIES // (len(column_indices) + 1) + 1
        for start in range(0, len(result), step):
            batch = row_indices[start : start + step]
            later, earlier = np.maximum(batch, column_indices), np.minimum(batch, column_indices)
            values = self._values.take(self._row_offsets[later] + earlier, mode="clip")
            result[start : start + step] = values * (earlier >= self._first_columns[later])
        return result


def make_positive_semidefinite(matrix: Floats) -> tuple[Floats, float]:
    """Remove the negative eigenvalues of the (p, p) correlation `matrix`.

    Rounding and pairwise deletion of missing calls produce indefinite matrices, whose negative
    directions would be fitted as signal. Returns the repaired correlation matrix, and the
    magnitude of the removed eigenvalues as a fraction of the trace.
    """
    from scipy import linalg

    shifted = matrix.copy()
    np.fill_diagonal(shifted, 1 + _EIGENVALUE_TOLERANCE)
    try:
        linalg.cholesky(shifted.T, overwrite_a=True, check_finite=False)
        return matrix, 0.0
    except linalg.LinAlgError:
        del shifted
    values, vectors = linalg.eigh(matrix, driver="evd", check_finite=False)
    factor = vectors[:, values > 0] * np.sqrt(values[values > 0])
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    return factor @ factor.T, float(-values[values < 0].sum() / len(matrix))
