"""Fitting PoPS (polygenic priority scores) to one study's gene tests."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from locusmith.array_types import Bools, Floats
from locusmith.methods.gene_test import build_correlation_matrix
from locusmith.methods.pops import Chromosome, PopsModel, fit_as_v02, fit_folds
from locusmith.reference.coordinates import get_tss
from locusmith.reference.features import GeneFeatures
from locusmith.settings.genes import PopsFit, PopsSettings
from locusmith.steps.genes.notes import GeneNoteCode
from locusmith.steps.genes.pops_explanation import explain_scores, prioritise_genes
from locusmith.store.notes import Note, build_notes_frame
from locusmith.store.schema import Tables
from locusmith.store.tables.genes import POPS
from locusmith.store.tables.study import NOTES

# Heuristic minimum training set for a leave-one-chromosome-out fit.
MIN_CHROMOSOMES = 3
MIN_GENES = 200
# Excluded from training, as in the PoPS software: gene correlations do not capture the MHC's
# long-range LD.
_MHC_CHROM = "6"
_MHC_RANGE_BP = (20_000_000, 40_000_000)
# Heuristic: scores are predictive if the held-out correlation is this many standard errors above 0.
_MIN_HELD_OUT_Z = 2
# The held-out correlation from which PoPS has its full weight in gene scores. On UK Biobank traits
# with degraded features and gene z, the weight that the labels give PoPS stops rising here.
_FULL_WEIGHT_CORRELATION = 0.1
TEST_COLUMNS = ["gene_id", "z", "neg_log10_p", "n_variants", "effective_size", "mean_mac"]


def fit_pops(
    study_id: str,
    tests: pd.DataFrame,
    ld: pd.DataFrame,
    genes: pd.DataFrame,
    features: GeneFeatures,
    control_names: Collection[str],
    settings: PopsSettings,
) -> Tables:
    """Return POPS, its explanation tables and NOTES; only NOTES if no model can be fitted.

    Args:
        study_id: the study to label the rows with.
        tests: the study's GENE_TESTS rows.
        ld: its GENE_LD rows; empty if gene correlations are unavailable.
        genes: the annotation, in the column order of `features`.
        features: the (features, genes) matrix. Only the genes that it covers are scored.
        control_names: features to adjust for and to exclude from the scores.
        settings: the fitting method, feature selection threshold and ridge penalty.
    """
    genes = genes.merge(tests[TEST_COLUMNS], how="left", on="gene_id")
    training_mask = (genes["z"].notna() & features.covered & ~is_in_mhc(genes)).to_numpy()
    training_chroms = list(genes.loc[training_mask, "chrom"].unique())
    gene_counts = (
        f"{training_mask.sum():,} genes outside the MHC have both a test and features "
        f"({len(tests):,} have a test and {features.covered.sum():,} have features)"
    )
    if len(training_chroms) < MIN_CHROMOSOMES or training_mask.sum() < MIN_GENES:
        return _build_no_pops_tables(
            study_id,
            f"too few genes or chromosomes. {gene_counts}, on {len(training_chroms)} "
            f"chromosomes; it needs {MIN_GENES} on {MIN_CHROMOSOMES}",
        )
    scored_chroms = list(genes.loc[features.covered, "chrom"].unique())
    chromosomes = list(build_chromosomes(genes, ld, training_mask, training_chroms))
    z, is_control = genes["z"].to_numpy(), features.names.isin(control_names).to_numpy()
    if settings.pops_fit == PopsFit.V02:
        fit = fit_as_v02(
            features.values,
            z,
            build_covariates(genes, with_length=False),
            chromosomes,
            controls=is_control,
            p_cutoff=settings.pops_p,
            penalty=settings.pops_penalty,
        )
        fold_by_chrom = dict.fromkeys(scored_chroms, 0)
    else:
        fit = fit_folds(
            features.values,
            z,
            build_covariates(genes, with_length=True),
            chromosomes,
            np.not_equal.outer(np.array(scored_chroms, object), np.array(training_chroms, object)),
            controls=features.get_control_mask(control_names),
            p_cutoff=settings.pops_p,
            penalty=settings.pops_penalty,
        )
        fold_by_chrom = {chrom: fold for fold, chrom in enumerate(scored_chroms)}
    if not fit.selected.any():
        return _build_no_pops_tables(
            study_id, f"no feature has p < {settings.pops_p:g}. {gene_counts}"
        )
    scores = genes[features.covered].assign(
        study_id=study_id, fold=genes["chrom"].map(fold_by_chrom)
    )
    scores = scores.astype({"fold": int})
    scores["score"] = features.values.combine(fit.coefficients)[scores["fold"], scores.index]
    # Use the annotation's positions, because MAGMA's may be on another build.
    scores["prioritised"] = prioritise_genes(scores, genes.dropna(subset="z"))
    min_correlation = _MIN_HELD_OUT_Z / np.sqrt(training_mask.sum())
    weight = None if fit.held_out_r is None else compute_weight(fit.held_out_r, min_correlation)
    is_predictive = None if weight is None else weight > 0
    notes = [
        *(Note(GeneNoteCode.POPS_FEATURE_SOURCE, text) for text in features.descriptions),
        *_describe_fit(fit, gene_counts, weight),
    ]
    return {
        POPS: scores.assign(predictive=is_predictive, weight=weight),
        **explain_scores(study_id, scores, features, fit),
        NOTES: build_notes_frame(study_id, "pops", notes),
    }


def is_in_mhc(genes: pd.DataFrame) -> pd.Series:
    """Return whether each of `genes` is in the region that is scored but not fitted."""
    return (genes["chrom"] == _MHC_CHROM) & get_tss(genes).between(*_MHC_RANGE_BP)


def compute_weight(held_out_r: float, chance_r: float) -> float:
    """Return the weight of PoPS in gene scores, which rises from 0 at `chance_r` to at most 1."""
    excess_r = np.sqrt(max(held_out_r, chance_r) ** 2 - chance_r**2)
    return min(float(excess_r) / _FULL_WEIGHT_CORRELATION, 1.0)


def _build_no_pops_tables(study_id: str, reason: str) -> Tables:
    note = Note(GeneNoteCode.NO_POPS, f"No PoPS: {reason}.")
    return {NOTES: build_notes_frame(study_id, "pops", [note])}


def build_chromosomes(
    genes: pd.DataFrame, ld: pd.DataFrame, training_mask: Bools, chroms: Collection[str]
) -> Iterator[Chromosome]:
    """Yield the tested genes of each of `chroms`, with their correlation matrix if `ld` has one."""
    tested_genes = genes[genes["z"].notna()]
    for chrom in chroms:
        chrom_genes = tested_genes[tested_genes["chrom"] == chrom]
        chrom_ld = ld[ld["chrom"] == chrom]
        gene_indices, matrix = chrom_genes.index.to_numpy(), None
        if len(chrom_ld):
            ld_order = pd.Index(chrom_genes["gene_id"]).get_indexer(pd.Index(chrom_ld["gene_id"]))
            is_tested = ld_order >= 0
            gene_indices = gene_indices[ld_order[is_tested]]
            matrix = build_correlation_matrix(chrom_ld["correlations"].tolist())[is_tested][
                :, is_tested
            ]
        yield Chromosome(gene_indices, matrix, training_mask[gene_indices])


def build_covariates(genes: pd.DataFrame, *, with_length: bool) -> Floats:
    """Return (covariates, genes): effective size, density, 1 / MAC, length, and their logs."""
    size, count, mac = genes[["effective_size", "n_variants", "mean_mac"]].to_numpy(float).T
    length = [(genes["end"] - genes["start"] + 1).to_numpy()] if with_length else []
    values = np.array([size, size / count, 1 / mac, *length])
    return np.vstack([values, np.log(values)])


def _describe_fit(fit: PopsModel, gene_counts: str, weight: float | None) -> Iterator[Note]:
    selected_count = np.median(fit.selected.sum(axis=1))
    yield Note(
        GeneNoteCode.POPS_FIT,
        f"PoPS: {gene_counts}. It selected {selected_count:,.0f} of {fit.selected.shape[1]:,} "
        f"features, with penalty {fit.penalty:.3g}.",
    )
    if fit.held_out_r is None:
        yield Note(
            GeneNoteCode.POPS_NO_HOLDOUT,
            "PoPS was fitted once on all chromosomes, so each gene's locus is in the training set.",
        )
    else:
        accuracy = (
            f"PoPS scores predict the gene z of held-out chromosomes at r = {fit.held_out_r:.3f}"
        )
        if weight:
            yield Note(
                GeneNoteCode.POPS_ACCURACY,
                f"{accuracy}, so their weight in gene scores is {weight:.2f}.",
            )
        else:
            yield Note(
                GeneNoteCode.POPS_UNINFORMATIVE,
                f"{accuracy}, no better than chance, so they are excluded from gene scores.",
            )
    if not fit.converged:
        yield Note(
            GeneNoteCode.POPS_NOT_CONVERGED,
            "PoPS scores are approximate: the fit did not converge. Increase --pops-penalty.",
        )
