"""`features build`: converts an expression matrix file to a feature table for `--features`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from anndata import AnnData
from scipy import sparse

from locusmith.errors import InputError
from locusmith.formats.genes.expression import read_expression
from locusmith.formats.tabular.reader import TableFile
from locusmith.ingest.features.expression import derive_features
from locusmith.reference.gene_ids import to_gene_ids
from locusmith.settings.genes import ExpressionSettings

# Heuristics that detect a wrong --clusters column or file.
_MAX_CLUSTER_COUNT = 1000
_MIN_LABELLED_FRACTION = 0.5


def build_features(
    path: Path,
    name: str,
    genes: pd.DataFrame,
    aliases: pd.Series | None,
    clusters: str | None,
    settings: ExpressionSettings,
) -> tuple[pd.DataFrame, str]:
    """Return a feature table with a row per gene of `genes`, and a summary of the processing.

    Args:
        path: the expression matrix.
        name: the prefix of the feature names.
        genes: the annotation.
        aliases: additional gene names, from --gene-ids.
        clusters: a metadata column of the matrix, or a file of samples and clusters. If None,
            the samples are clustered.
        settings: the numbers of variable genes and components, and the clustering resolution.
    """
    matrix = read_expression(
        path, lambda names: to_gene_ids(names, genes, aliases).count(), clusters
    )
    gene_codes, gene_ids = pd.factorize(to_gene_ids(matrix.genes, genes, aliases), sort=True)
    matched_indices = np.flatnonzero(gene_codes >= 0)
    if not len(matched_indices):
        raise InputError(
            f"{path}: neither its rows nor its columns are genes of the annotation. Name them by "
            "Ensembl id or symbol, or pass --gene-ids to map them, as for another species."
        )
    # If a gene has several entries, such as probes, use the most highly expressed.
    totals = pd.Series(matrix.values.sum(axis=0)).fillna(np.inf).iloc[matched_indices]
    column_indices = totals.groupby(gene_codes[matched_indices]).idxmax().to_numpy()
    expression = AnnData(sparse.csr_matrix(matrix.values[:, column_indices]))
    expression.var_names = pd.Index(gene_ids, dtype=object)
    if clusters:
        labels = _load_cluster_labels(path, matrix.samples, clusters)
        expression.obs["cluster"] = labels.to_numpy(object)
        expression = expression[labels.notna().to_numpy()].copy()
    derived = derive_features(path, expression, settings)
    table = derived.features.reindex(genes["gene_id"])
    table["control"] = table.index.isin(derived.features.index).astype(int)
    return table.add_prefix(f"{name}.").reset_index(names="ENSGID"), derived.description


def _load_cluster_labels(path: Path, samples: pd.DataFrame, clusters: str) -> pd.Series:
    if clusters in samples:
        labels: pd.Series = samples[clusters].astype("str")
    elif Path(clusters).is_file():
        labels = _read_cluster_file(Path(clusters)).reindex(samples.index)
    else:
        raise InputError(
            f"--clusters {clusters} is neither a file nor a column of {path}. Metadata columns: "
            f"{', '.join(map(str, samples.columns[:20])) or 'none'}."
        )
    if labels.count() < _MIN_LABELLED_FRACTION * len(labels):
        raise InputError(
            f"--clusters {clusters} labels only {labels.count():,} of {len(labels):,} samples; "
            f"{labels.index[labels.isna()][0]} has no cluster."
        )
    if labels.nunique() > _MAX_CLUSTER_COUNT:
        raise InputError(
            f"--clusters {clusters} names {labels.nunique():,} clusters; the maximum is "
            f"{_MAX_CLUSTER_COUNT:,}."
        )
    return labels


def _read_cluster_file(path: Path) -> pd.Series:
    """Return clusters indexed by sample. A header row becomes a sample that matches nothing."""
    table = TableFile(path, names=["sample", "cluster"])
    if table.dialect.width != 2:
        raise InputError(f"{path}: expected two columns: the sample name, then its cluster.")
    labels = table.read(dict.fromkeys(table.names, pa.string())).drop_duplicates()
    if (duplicates := labels["sample"][labels["sample"].duplicated()]).size:
        raise InputError(f"{path}: sample {duplicates.iloc[0]} (column 1) has two clusters.")
    return labels.set_index("sample")["cluster"]
