"""Explanations of PoPS scores: per-gene feature contributions and per-trait feature clusters."""

import numpy as np
import pandas as pd

from locusmith.array_types import Floats
from locusmith.methods.feature_clusters import cluster_features
from locusmith.methods.pops import PopsModel
from locusmith.reference.features import GeneFeatures
from locusmith.store.schema import Tables
from locusmith.store.tables.genes import POPS_CLUSTERS, POPS_CONTRIBUTIONS, POPS_FEATURES

OTHER_FEATURES = "(all other features)"
_TOP_FEATURE_COUNT = 5
_LOCUS_FLANK_BP = 500_000  # the locus window of Weeks et al. 2023
_GENE_TEST_ALPHA = 0.05  # conventional; Bonferroni-corrected for the number of tested genes


def prioritise_genes(scores: pd.DataFrame, tests: pd.DataFrame) -> pd.Series:
    """Return whether each row of `scores` has the top `score` within 500 kb of a lead gene.

    A lead gene is a significant gene of `tests` with the largest `z` within 500 kb. Both frames
    have chrom, start and end.
    """
    is_prioritised = pd.Series(data=False, index=scores.index)
    significant = tests[tests["neg_log10_p"] > np.log10(len(tests) / _GENE_TEST_ALPHA)]
    for chrom, leads in significant.groupby("chrom"):
        chrom_scores = scores[scores["chrom"] == chrom]
        starts, ends, values = chrom_scores[["start", "end", "score"]].to_numpy().T
        lead_starts, lead_ends, lead_z = leads[["start", "end", "z"]].to_numpy().T
        for start, end, z in zip(
            lead_starts - _LOCUS_FLANK_BP, lead_ends + _LOCUS_FLANK_BP, lead_z, strict=True
        ):
            indices = np.flatnonzero((ends >= start) & (starts <= end))
            if len(indices) and z >= lead_z[(lead_ends >= start) & (lead_starts <= end)].max():
                is_prioritised[chrom_scores.index[indices[values[indices].argmax()]]] = True
    return is_prioritised


def explain_scores(
    study_id: str, scores: pd.DataFrame, features: GeneFeatures, fit: PopsModel
) -> Tables:
    """Return POPS_FEATURES, POPS_CLUSTERS and POPS_CONTRIBUTIONS for `fit`.

    `scores` has the POPS columns and each gene's `fold`, and is indexed by the gene's column in
    `features`.
    """
    fit_counts = fit.selected.sum(axis=0)
    is_selected = fit_counts > 0
    values, coefficients = features.values.take(is_selected), fit.coefficients[:, is_selected]
    names = features.names[is_selected].to_numpy()
    sources = features.sources[is_selected].to_numpy()
    prioritised_totals, contributions = np.zeros(len(names)), []
    for _, chrom_scores in scores.groupby(["chrom", "fold"]):
        fold, gene_indices = chrom_scores["fold"].iloc[0], chrom_scores.index.to_numpy()
        terms = values.dense(slice(gene_indices[0], gene_indices[-1] + 1))
        active = np.flatnonzero(fit.selected[fold, is_selected])
        terms = terms[active].T[gene_indices - gene_indices[0]] * coefficients[fold, active]
        prioritised_totals[active] += terms[chrom_scores["prioritised"]].sum(axis=0)
        contributions.append(
            build_contributions(chrom_scores, terms, names[active], sources[active])
        )
    selected = pd.DataFrame(
        {
            "study_id": study_id,
            "feature": names,
            "source": sources,
            "cluster": cluster_features(values, np.abs(coefficients).sum(axis=0)),
            "marginal_z": np.median(fit.marginal_z[:, is_selected], axis=0),
            "n_fits": fit_counts[is_selected],
            "coefficient": coefficients.mean(axis=0),
            "contribution": prioritised_totals,
        }
    )
    # Without a significant locus all contributions are zero, so coefficients break the tie.
    selected["abs_coefficient"] = selected["coefficient"].abs()
    sort_columns = ["contribution", "abs_coefficient"]
    selected = selected.sort_values(sort_columns, ascending=False)
    totals = selected.groupby("cluster")[sort_columns].sum()
    cluster_order = totals.sort_values(sort_columns, ascending=False).index
    selected["cluster"] = cluster_order.get_indexer(pd.Index(selected["cluster"])) + 1
    clusters = selected.groupby(["study_id", "cluster"], as_index=False).agg(
        n_features=("feature", "size"),
        contribution=("contribution", "sum"),
        top_features=("feature", lambda members: "; ".join(members.array[:_TOP_FEATURE_COUNT])),
    )
    return {
        POPS_FEATURES: selected,
        POPS_CLUSTERS: clusters,
        POPS_CONTRIBUTIONS: pd.concat(contributions),
    }


def build_contributions(
    scores: pd.DataFrame, terms: Floats, names: np.ndarray, sources: np.ndarray
) -> pd.DataFrame:
    """Return each gene's largest `terms` (genes, features), then the remainder of its score."""
    gene_count = len(terms)
    magnitudes, gene_indices = np.abs(terms), np.arange(gene_count)
    top_indices = np.empty((gene_count, min(_TOP_FEATURE_COUNT, len(names))), int)
    for column in top_indices.T:
        column[:] = magnitudes.argmax(axis=1)
        magnitudes[gene_indices, column] = -1
    top_terms = np.take_along_axis(terms, top_indices, axis=1).astype(np.float64)
    remainder = scores["score"].to_numpy() - top_terms.sum(axis=1)
    rows_per_gene = top_indices.shape[1] + 1
    label_indices = np.column_stack([top_indices, np.full(gene_count, len(names))]).ravel()
    return (
        scores.filter(["study_id", "trait", "gene_id", "symbol"])
        .take(gene_indices.repeat(rows_per_gene))
        .assign(
            rank=np.tile(np.arange(1, rows_per_gene + 1), gene_count),
            feature=pd.array([*names, OTHER_FEATURES], "str").take(label_indices),
            source=pd.array([*sources, None], "str").take(label_indices),
            contribution=np.column_stack([top_terms, remainder]).ravel(),
        )
    )
