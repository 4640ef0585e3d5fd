"""Gene features from a bulk or single-cell expression matrix, following Weeks et al. 2023."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData
from anndata.acc import A
from scipy import sparse
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.extmath import randomized_svd

from locusmith.array_types import Bools, Floats
from locusmith.errors import InputError
from locusmith.methods.features import Features, standardise_sparse
from locusmith.settings.genes import ExpressionSettings

type _NamedColumn = tuple[str, Floats]

# Heuristics.
_MIN_SAMPLE_COUNT = 3  # in the matrix, and on each side of a cluster's comparison with the rest
_MIN_GENE_COUNT = 50
_MAX_LOG_EXPRESSION = 30  # a larger value shows that the matrix is not log-transformed
_CELL_TOTAL_QUANTILES = [0.05, 0.95]
_MIN_RELATIVE_SINGULAR_VALUE = 1e-4
_COMPONENTS_PER_CLUSTER = 10
_MAX_FDR = 0.05
_MIN_LOG2_FOLD_CHANGE = 2
# The defaults of Seurat's FindNeighbors (k.param and prune.SNN).
_NEIGHBOUR_COUNT = 20
_MIN_JACCARD_INDEX = 1 / 15


@dataclass(frozen=True)
class DerivedFeatures:
    """Features for each non-constant gene, and a summary of the processing for the user."""

    features: pd.DataFrame
    description: str


def derive_features(path: Path, data: AnnData, settings: ExpressionSettings) -> DerivedFeatures:
    """Compute component loadings, cluster means and differential expression for each gene.

    `data` is a sparse (samples, genes) matrix of counts, levels or log levels. Its samples are
    clustered unless `data.obs` has a `cluster` column. `path` is used in error messages.
    """
    input_sample_count = data.n_obs
    data, input_scale = _log_normalise_expression(path, data)
    scaled = standardise_sparse(sparse.csr_array(data.X.T, dtype=np.float64))
    variable_values = scaled.take(_select_variable_genes(data, settings.variable_genes)).dense().T
    components, singular_values = _compute_principal_components(
        variable_values, settings.components
    )
    columns = [
        *_compute_loadings("pc", scaled, components),
        *_compute_loadings("ic", scaled, _compute_independent_components(components)),
    ]
    has_clusters = "cluster" in data.obs
    if not has_clusters:
        data.obs["cluster"] = _cluster_samples(data, components * singular_values, settings)
    data.obs["cluster"] = data.obs["cluster"].astype("category").cat.remove_unused_categories()
    scaled_csc = scaled.blocks[0].tocsc()
    for cluster, sample_indices in data.obs.groupby("cluster").indices.items():
        subset = Features([scaled_csc[:, sample_indices]], scaled.offsets)
        columns.append((f"{cluster}.mean", subset.blocks[0].mean(axis=1) + subset.offsets))
        cluster_components, _ = _compute_principal_components(
            variable_values[sample_indices], _COMPONENTS_PER_CLUSTER
        )
        columns += _compute_loadings(f"{cluster}.pc", subset, cluster_components)
    columns += _compute_differential_expression(data)
    features = pd.DataFrame(dict(columns), data.var_names)
    description = (
        f"{data.n_obs:,} of {input_sample_count:,} samples and {data.n_vars:,} genes, read as "
        f"{input_scale}; {data.obs['cluster'].nunique():,} clusters "
        f"{'provided' if has_clusters else 'inferred'}"
    )
    return DerivedFeatures(features.loc[:, features.max() > features.min()], description)


def _log_normalise_expression(path: Path, data: AnnData) -> tuple[AnnData, str]:
    """Return log levels without empty samples and constant genes, and the input's scale."""
    values = data.X.data
    if not np.isfinite(values).all() or (values < 0).any():
        raise InputError(
            f"{path}: the matrix contains missing, infinite or negative values. Provide counts, "
            "TPM or log(1 + level), not scaled values."
        )
    totals, is_counts = np.asarray(data.X.sum(axis=1)).ravel(), (values == values.round()).all()
    sample_mask, is_log_scale = totals > 0, not is_counts and values.max() < _MAX_LOG_EXPRESSION
    # Mostly zero counts indicate single cells, where extreme totals are debris and doublets.
    if is_counts and 0 < 2 * len(values) < data.n_obs * data.n_vars:
        low, high = np.quantile(totals[sample_mask], _CELL_TOTAL_QUANTILES, method="nearest")
        sample_mask &= (totals >= low) & (totals <= high)
    if sample_mask.sum() >= _MIN_SAMPLE_COUNT:
        data = data[sample_mask].copy()
        if not is_log_scale:
            sc.pp.normalize_total(data, target_sum=1e6)
            sc.pp.log1p(data)
        data = data[:, (data.X.max(axis=0) > data.X.min(axis=0)).toarray().ravel()].copy()
    if sample_mask.sum() < _MIN_SAMPLE_COUNT or data.n_vars < _MIN_GENE_COUNT:
        raise InputError(
            f"{path}: the matrix has {sample_mask.sum():,} usable samples and {data.n_vars:,} "
            f"usable genes of the annotation; features need {_MIN_SAMPLE_COUNT} and "
            f"{_MIN_GENE_COUNT}."
        )
    return data, "logarithms" if is_log_scale else "counts" if is_counts else "levels"


def _select_variable_genes(data: AnnData, gene_count: int) -> Bools:
    if data.n_vars <= gene_count:
        return np.ones(data.n_vars, bool)
    dispersions = sc.pp.highly_variable_genes(data, n_top_genes=gene_count, out=True)
    return np.asarray(dispersions["highly_variable"])


def _compute_principal_components(values: Floats, count: int) -> tuple[Floats, Floats]:
    """Return orthonormal (samples, components) and singular values of (samples, genes) `values`."""
    centred = values - values.mean(axis=0)
    vectors, singular_values, _ = randomized_svd(centred, min(count, *values.shape), random_state=0)
    is_nonzero = singular_values > _MIN_RELATIVE_SINGULAR_VALUE * singular_values[0]
    return vectors[:, is_nonzero], singular_values[is_nonzero]


def _compute_independent_components(components: Floats) -> Floats:
    """Return the ICA rotation of the (samples, components) matrix `components`."""
    ica = FastICA(whiten=False, max_iter=500, random_state=0)
    # Purely Gaussian directions never converge, and any rotation of them is acceptable.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.asarray(ica.fit_transform(components.astype(np.float64) * len(components) ** 0.5))


def _compute_loadings(prefix: str, scaled: Features, components: Floats) -> Iterator[_NamedColumn]:
    """Project all genes, not only the variable ones, onto each of `components`."""
    for number, loadings in enumerate(scaled.project(components.T), 1):
        yield f"{prefix}{number}", loadings


def _cluster_samples(data: AnnData, scores: Floats, settings: ExpressionSettings) -> pd.Series:
    """Return the Leiden clusters of the shared-nearest-neighbour graph of the PC `scores`."""
    # Bulk data has few samples; fewer neighbours keep the graph from being complete.
    neighbour_count = min(_NEIGHBOUR_COUNT, max(round(len(scores) ** 0.5 / 2), 2))
    neighbours = kneighbors_graph(scores, neighbour_count, include_self=True)
    graph = sparse.triu(neighbours @ neighbours.T, 1, "csr")
    graph.data /= 2 * neighbour_count - graph.data
    graph.data[graph.data < _MIN_JACCARD_INDEX] = 0
    graph.eliminate_zeros()
    data.obsp["shared"] = graph
    options = {"flavor": "igraph", "n_iterations": 2, "directed": False, "rng": 0}
    sc.tl.leiden(data, settings.resolution, use=A.obsp["shared"], **options)
    labels: pd.Series = data.obs["leiden"]
    return labels.cat.rename_categories(lambda number: f"cluster{int(number) + 1}")


def _compute_differential_expression(data: AnnData) -> Iterator[_NamedColumn]:
    """Yield Welch's t of each cluster against the rest, and up- and down-regulation indicators."""
    sizes = data.obs["cluster"].value_counts(sort=False)
    clusters = list(sizes.index[sizes.between(_MIN_SAMPLE_COUNT, data.n_obs - _MIN_SAMPLE_COUNT)])
    if not clusters:
        return
    # scanpy builds its result table one column at a time, which pandas warns about.
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        sc.tl.rank_genes_groups(data, "cluster", groups=clusters, method="t-test")
    results = data.uns["rank_genes_groups"]
    for cluster in clusters:
        order = pd.Index(results["names"][cluster]).get_indexer(data.var_names)
        t_statistics, log2_fold_changes, q_values = (
            results[key][cluster][order] for key in ("scores", "logfoldchanges", "pvals_adj")
        )
        log2_fold_changes = np.where(q_values < _MAX_FDR, log2_fold_changes, 0)
        yield f"{cluster}.t", t_statistics
        yield f"{cluster}.up", (log2_fold_changes > _MIN_LOG2_FOLD_CHANGE).astype(np.float32)
        yield f"{cluster}.down", (log2_fold_changes < -_MIN_LOG2_FOLD_CHANGE).astype(np.float32)
