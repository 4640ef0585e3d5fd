"""Ingesting precomputed PoPS scores."""

from pathlib import Path

import numpy as np
import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.genes.pops import read_scores
from locusmith.reference.gene_ids import to_gene_ids
from locusmith.steps.genes.notes import GeneNoteCode
from locusmith.store.notes import Note, build_notes_frame
from locusmith.store.schema import Tables
from locusmith.store.tables.genes import POPS, TRAIT_POPS
from locusmith.store.tables.study import NOTES


def ingest_pops_scores(
    path: Path, study_ids: list[str], genes: pd.DataFrame, aliases: pd.Series | None
) -> Tables:
    """Return POPS, TRAIT_POPS and NOTES for `study_ids` from the scores file at `path`.

    A file without a study_id column is valid only for a single study. Rows with a trait go to
    TRAIT_POPS, and POPS has the scores of the studies with at most one trait. Gene names are
    matched to the annotation `genes`, directly or through `aliases`.
    """
    scores = read_scores(path)
    if "study_id" not in scores:
        if len(study_ids) > 1:
            raise InputError(
                f"{path}: scores belong to one trait, and this run has {len(study_ids)} GWAS. "
                "Add a study_id column, or run each study with a separate file."
            )
        scores["study_id"] = study_ids[0]
    scores = scores[scores["study_id"].isin(study_ids) & scores["score"].notna()]
    if scores.empty:
        raise InputError(f"{path}: the file has no scores for {', '.join(study_ids[:3])}.")
    if np.isinf(scores["score"]).any():
        raise InputError(f"{path}: a score is infinite.")
    input_counts = scores.groupby("study_id")["gene"].nunique()
    scores["trait"] = scores["trait"].fillna("") if "trait" in scores else ""
    scores["gene_id"] = to_gene_ids(scores["gene"], genes, aliases)
    if scores["gene_id"].isna().all():
        raise InputError(
            f"{path}: none of its genes, such as {scores['gene'].iloc[0]}, is in the annotation. "
            "Pass --gene-ids to map them."
        )
    scores = scores.drop_duplicates(["study_id", "trait", "gene", "score"])
    # A gene with conflicting scores gets none.
    scores = scores.merge(genes, on="gene_id")
    scores = scores.drop_duplicates(["study_id", "trait", "gene_id"], keep=False)
    matched_counts = scores.groupby("study_id")["gene_id"].nunique()
    has_one_trait = scores.groupby("study_id")["trait"].transform("nunique") == 1
    note_frames = []
    for study_id in study_ids:
        note = Note(
            GeneNoteCode.POPS_IMPORTED,
            f"PoPS: scores for {matched_counts.get(study_id, 0):,} of the annotation's "
            f"{len(genes):,} genes, from {input_counts.get(study_id, 0):,} in {path.name}.",
        )
        note_frames.append(build_notes_frame(study_id, "pops", [note]))
    return {
        POPS: scores[has_one_trait].assign(prioritised=None, predictive=None, weight=None),
        TRAIT_POPS: scores[scores["trait"] != ""],
        NOTES: NOTES.concat_frames(note_frames),
    }
