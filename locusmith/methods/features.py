"""The gene feature matrix. Centring is stored as row offsets, so sparse features stay sparse."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from locusmith.array_types import Bools, Floats, Ints

# (features, genes) in float32: a NumPy array or a SciPy CSR array.
type Block = Any

# A feature is stored sparse if its mode covers more than this fraction of genes. Heuristic.
_MIN_SPARSE_FRACTION = 0.9


@dataclass(frozen=True)
class Features:
    """The (features, genes) matrix X: vertically stacked `blocks` plus (features,) `offsets`."""

    blocks: list[Block]
    offsets: Floats

    @classmethod
    def join(cls, parts: Iterable[Features]) -> Features:
        """Concatenate `parts` along the feature axis."""
        parts = list(parts)
        offsets = np.concatenate([part.offsets for part in parts])
        return cls([block for part in parts for block in part.blocks], offsets)

    def __len__(self) -> int:
        return len(self.offsets)

    def iter_blocks(self) -> Iterator[tuple[slice, Block]]:
        """Yield each block with its row range in X."""
        edges = np.cumsum([0, *(block.shape[0] for block in self.blocks)])
        return zip((slice(*pair) for pair in pairwise(edges)), self.blocks, strict=True)

    def take(self, mask: Bools) -> Features:
        """Return the features selected by `mask` (features,)."""
        blocks = [b if mask[rows].all() else b[mask[rows]] for rows, b in self.iter_blocks()]
        return Features(blocks, self.offsets[mask])

    def dense(self, genes: Ints | slice = slice(None)) -> Floats:
        """Return the columns `genes` of X as a dense array."""
        columns = [block[:, genes] for block in self.blocks]
        values = np.vstack([part.toarray() if sparse.issparse(part) else part for part in columns])
        values += self.offsets[:, None]
        return values

    def combine(self, coefficients: Floats) -> Floats:
        """Return the (k, genes) product of `coefficients` (k, features) and X."""
        coefficients = coefficients.astype(np.float32, copy=False)
        total = np.zeros((len(coefficients), self.blocks[0].shape[1]), np.float32)
        for rows, block in self.iter_blocks():
            total += coefficients[:, rows] @ block
        return total + (coefficients @ self.offsets)[:, None]

    def project(self, vectors: Floats) -> Floats:
        """Return the (k, features) product of `vectors` (k, genes) and X'."""
        columns = np.ascontiguousarray(vectors.T, np.float32)
        products = np.vstack([block @ columns for block in self.blocks]).T
        return products + np.outer(columns.sum(axis=0), self.offsets)


def standardise_sparse(values: Block, weights: Floats | None = None) -> Features:
    """Scale each row of sparse `values` (features, genes) to mean 0 and variance 1.

    A constant row becomes zeros. `weights` (genes,) are applied after scaling, which would
    otherwise cancel them.
    """
    scale = _compute_inverse_sd(values.power(2).mean(axis=1) - values.mean(axis=1) ** 2)
    weighted = values if weights is None else values.multiply(weights)
    scaled = sparse.csr_array(weighted.multiply(scale[:, None]), dtype=np.float32)
    return Features([scaled], (-weighted.mean(axis=1) * scale).astype(np.float32))


def standardise_dense(values: Floats) -> Floats:
    """Scale each row of `values` to mean 0 and variance 1, imputing NaN with the row mean."""
    is_observed = ~np.isnan(values)
    mean = np.nansum(values, axis=1) / np.maximum(is_observed.sum(axis=1), 1)
    centred = np.where(is_observed, values - mean[:, None], 0)
    variance = np.mean(centred**2, axis=1)
    return centred * _compute_inverse_sd(np.where(variance > 1e-24 * mean**2, variance, 0))[:, None]


def expand_to_all_genes(
    values: Floats, genes: Ints, n_genes: int
) -> Iterator[tuple[Bools, Features]]:
    """Expand centred `values` (features, len(genes)) from the columns `genes` to `n_genes` columns.

    Other genes are imputed with a dense row's mean or a sparse row's mode. Yields the dense
    features, then the sparse features, each with its mask over the rows of `values`.
    """
    sample = np.sort(values[:, :: max(len(genes) // 64, 1)], axis=1)
    mode = sample[:, sample.shape[1] // 2]
    is_sparse = np.count_nonzero(values == mode[:, None], axis=1) > _MIN_SPARSE_FRACTION * len(
        genes
    )
    if not is_sparse.all():
        # Gathering columns is several times faster than scattering them.
        columns = np.full(n_genes, -1)
        columns[genes] = np.arange(len(genes))
        block = values[~is_sparse].astype(np.float32, copy=False).take(columns, axis=1)
        block[:, columns < 0] = 0
        yield ~is_sparse, Features([block], np.zeros(len(block), np.float32))
    if is_sparse.any():
        deviations = sparse.csr_array(values[is_sparse] - mode[is_sparse, None], dtype=np.float32)
        deviations = sparse.csr_array(
            (deviations.data, genes[deviations.indices], deviations.indptr),
            (deviations.shape[0], n_genes),
        )
        yield is_sparse, Features([deviations.sorted_indices()], mode[is_sparse].astype(np.float32))


def _compute_inverse_sd(variance: Floats) -> Floats:
    return np.where(variance > 0, variance, np.inf) ** -0.5
