"""The gene feature matrix."""

import numpy as np
from scipy import sparse

from locusmith.methods.features import (
    Features,
    expand_to_all_genes,
    standardise_dense,
)


def test_expand_to_all_genes_preserves_sparsity_and_values():
    rng = np.random.default_rng(0)
    values = standardise_dense(np.vstack([rng.random((2, 500)), rng.random((3, 500)) < 0.03]))
    genes = rng.permutation(600)[:500]
    (_, dense), (is_sparse, binary) = expand_to_all_genes(values, genes, 600)
    assert is_sparse.tolist() == [False, False, True, True, True]
    assert sparse.issparse(binary.blocks[0])
    assert dense.blocks[0].dtype == np.float32
    expanded = Features.join([dense, binary]).dense()
    np.testing.assert_allclose(expanded[:, genes], values, atol=1e-5)
    imputed = np.delete(expanded, genes, axis=1).T
    np.testing.assert_allclose(imputed - np.r_[0, 0, values[2:].min(axis=1)], 0, atol=1e-6)
