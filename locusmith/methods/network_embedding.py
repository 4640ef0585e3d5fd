"""A spectral embedding of an interaction network, in which genes of one module are close."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

from locusmith.array_types import Floats

EIGENVECTOR_COUNT = 256
_COMPONENT_COUNT = 192
_TOLERANCE = 1e-3  # relative error of the eigenvalues
# Of the median row norm. Genes of small, separate components have rows of rounding error.
_MIN_NORM_FRACTION = 0.01


def embed_network(adjacency: sparse.csr_array) -> Floats:
    """Return (components, genes) coordinates for the symmetric, weighted `adjacency` matrix.

    Every gene must have a link, and there must be more than EIGENVECTOR_COUNT genes.
    """
    degrees = adjacency.sum(axis=1)
    # Adding the median keeps small, separate components out of the leading eigenvectors.
    scaling = sparse.diags_array((degrees + np.median(degrees)) ** -0.5)
    normalised = (scaling @ adjacency @ scaling).astype(np.float32)
    values, vectors = eigsh(
        normalised, EIGENVECTOR_COUNT, which="LA", tol=_TOLERANCE, rng=np.random.default_rng(0)
    )
    coordinates = vectors * values
    # On the unit sphere a hub has no larger coordinates than any other gene of its module.
    norms = np.linalg.norm(coordinates, axis=1, keepdims=True)
    coordinates /= norms.clip(max(_MIN_NORM_FRACTION * np.median(norms), np.finfo(np.float32).eps))
    coordinates -= coordinates.mean(axis=0)
    axes = np.linalg.eigh(coordinates.T @ coordinates).eigenvectors[:, ::-1][:, :_COMPONENT_COUNT]
    components: Floats = (coordinates @ axes).T
    # An eigenvector's sign is arbitrary: make the longer tail positive.
    return components * np.where((components**3).sum(axis=1, keepdims=True) < 0, -1, 1)
