"""Runs TWAS for one study. Only this module reads the store, one weight file at a time."""

from enum import StrEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.array_types import Ints
from locusmith.errors import InputError
from locusmith.genome.consequences import PROTEIN_CHANGING
from locusmith.genome.variants import compute_variant_keys, unpack_chromosomes
from locusmith.reference.panel import Panel
from locusmith.settings.study import Content
from locusmith.steps.consequences import annotate_consequences
from locusmith.steps.twas.association import compute_associations, mark_significant
from locusmith.steps.twas.matching import mask_coding_proxies, match_weights
from locusmith.steps.twas.thresholds import CODING_PIP, MIN_MATCHED_WEIGHT_FRACTION
from locusmith.store.notes import Note, build_notes_frame
from locusmith.store.packs import Results
from locusmith.store.schema import Tables
from locusmith.store.tables.finemap import CREDIBLE_SETS
from locusmith.store.tables.reference import EXONS, GENES
from locusmith.store.tables.study import NOTES, STUDIES, VARIANTS, DirectionCheck
from locusmith.store.tables.twas import TWAS, WEIGHT_MODELS, WEIGHTS

_STAGE = "twas"
_SITE_COLUMNS = ["chrom", "pos", "rsid", "effect_allele", "other_allele"]


class TwasNoteCode(StrEnum):
    """Codes of the notes that TWAS stores."""

    SKIPPED = "twas_skipped"
    WEIGHT_OVERLAP = "twas_weight_overlap"
    SIGNIFICANT_COUNT = "twas_significant_count"


def load_coding_variant_keys(results: Results, finemap_keys: list[str], genes_key: str) -> Ints:
    """Return the keys of the protein-changing variants with a PIP above CODING_PIP."""
    members = results.read_frame(CREDIBLE_SETS, finemap_keys)
    members = members[members["pip"] > CODING_PIP].reset_index(drop=True)
    if members.empty:
        return np.array([], np.int64)
    effects = annotate_consequences(
        members, *(results.read_frame(table, [genes_key]) for table in (GENES, EXONS))
    )
    coding_indices = effects.loc[effects["consequence"].isin(PROTEIN_CHANGING), "variant"]
    return compute_variant_keys(members)[coding_indices.to_numpy(int)]


def run_study_twas(
    results: Results,
    study_key: str,
    weights_keys: list[str],
    panel: Panel | None,
    coding_keys: Ints,
) -> Tables:
    """Return TWAS and NOTES for a study, with one weight file for each of `weights_keys`.

    `panel` provides LD for FUSION weights and for excluding `coding_keys` and their proxies. Raise
    InputError if the study matches too few weights of a file.
    """
    study = results.read_frame(STUDIES, [study_key]).iloc[0]
    study_id = study["study_id"]
    if study["content"] != Content.FULL:
        # A z computed from significant variants alone would be inflated.
        note = Note(TwasNoteCode.SKIPPED, "No TWAS: it needs full summary statistics.")
        return {NOTES: build_notes_frame(study_id, _STAGE, [note])}
    weight_sites = results.read_frame(WEIGHTS, weights_keys, columns=_SITE_COLUMNS)
    variants = _load_study_variants(results, study_key, weight_sites, coding_keys)
    variants["excluded"] = mask_coding_proxies(variants, coding_keys, panel)
    frames, notes = [], []
    for key in weights_keys:
        models = results.read_frame(WEIGHT_MODELS, [key])
        is_same_build = not (models["build"].dropna() != study["build"]).any()
        weights = match_weights(
            results.read_frame(WEIGHTS, [key]), variants, by_position=is_same_build
        )
        if models["covariance"].isna().all():  # the LD must come from the panel
            weights["z"] = weights["z"].where(weights["panel_row"] >= 0)
        notes.append(_check_weight_overlap(study_id, models["source"].iloc[0], weights))
        frames.append(compute_associations(models, weights, panel))
    associations, threshold = mark_significant(pd.concat(frames, ignore_index=True))
    significant_count = associations["significant"].sum()
    test_count = (associations["status"] == "tested").sum()
    text = f"TWAS: {significant_count:,} of {test_count:,} tests have p < {10**-threshold:.2g}."
    if study["direction_check"] == DirectionCheck.UNVERIFIED:
        text += " The study's direction is not verified, so neither are their signs."
    notes.append(Note(TwasNoteCode.SIGNIFICANT_COUNT, text))
    return {
        TWAS: associations.assign(study_id=study_id, direction_check=study["direction_check"]),
        NOTES: build_notes_frame(study_id, _STAGE, notes),
    }


def _check_weight_overlap(study_id: str, file_name: str, weights: pd.DataFrame) -> Note:
    """Return a note on the number of matched `weights`, or raise InputError if it is too small."""
    matched_count = weights["z"].count()
    description = (
        f"{matched_count:,} of the {len(weights):,} weights of {file_name} in its genomic span"
    )
    if matched_count <= MIN_MATCHED_WEIGHT_FRACTION * len(weights):
        raise InputError(
            f"{study_id} has only {description}. TWAS needs dense statistics, with rsIDs or on the "
            "weights' build, and for FUSION a panel that also contains the variants."
        )
    return Note(TwasNoteCode.WEIGHT_OVERLAP, f"TWAS: the study has {description}.")


def _load_study_variants(
    results: Results, study_key: str, weight_sites: pd.DataFrame, coding_keys: Ints
) -> pd.DataFrame:
    """Read the variants that have a weight or are coding, and the ends of each chromosome."""
    keys = pa.array(np.union1d(compute_variant_keys(weight_sites), coding_keys))
    rsids = pa.array(weight_sites["rsid"].dropna().unique(), pa.string())

    def select_variants(batch: pa.Table) -> pa.ChunkedArray:
        chroms = unpack_chromosomes(batch["variant_key"].to_numpy())
        is_boundary = (np.diff(chroms, prepend=-1) != 0) | (np.diff(chroms, append=-1) != 0)
        is_requested = pc.or_(pc.is_in(batch["variant_key"], keys), pc.is_in(batch["rsid"], rsids))
        return pc.or_(is_requested, is_boundary)

    columns = ["variant_key", *_SITE_COLUMNS, "z", "panel_row"]
    matches = results.read_arrow(VARIANTS, [study_key], columns=columns, where=select_variants)
    variants: pd.DataFrame = matches.to_pandas()
    return variants
