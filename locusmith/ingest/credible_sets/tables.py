"""Conversion of externally computed credible sets and Bayes factors to store tables."""

import numpy as np
import pandas as pd

from locusmith.array_types import Floats
from locusmith.errors import InputError
from locusmith.formats.studies.credible_sets import CredibleSetFile
from locusmith.genome.builds import Build
from locusmith.genome.variants import format_variant_ids
from locusmith.ingest.credible_sets.members import read_sets
from locusmith.ingest.credible_sets.set_ids import MAX_POSTERIOR_SUM, MIN_POSTERIOR_SUM
from locusmith.ingest.exclusions import format_counts
from locusmith.ingest.harmonise.pipeline import Target
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.ingest.study_file import StudyFile
from locusmith.ingest.study_qc import StudyQc, build_study_row
from locusmith.methods.credible_sets import COVERAGE
from locusmith.methods.pvalues import neg_log10_p_from_z
from locusmith.settings.study import Content, Kind
from locusmith.steps.finemap import qc_flags
from locusmith.store.notes import Note, build_notes_frame
from locusmith.store.schema import Table, Tables
from locusmith.store.tables.coloc import IMPORTED_SETS
from locusmith.store.tables.finemap import BAYES_FACTORS, CREDIBLE_SETS, LOCI, SIGNALS
from locusmith.store.tables.study import NOTES, SLICES, STUDIES

VERSION = 5
_MAX_SET_SPAN_BP = 10_000_000  # heuristic
_TRUE_PATTERN = r"(?i)true|t|1(\.0)?"


def ingest_credible_sets(study: StudyFile, target: Target) -> Tables:
    """Return the store tables of the sets in `study`, on `target.build`.

    `target.panel` is optional, and is used only to confirm the file's build.
    """
    build = target.build
    assert build
    with study.describe_errors():
        file = CredibleSetFile(study.path, study.settings.column, build)
        imported = read_sets(file, study.settings, target)
    members, factors = imported.members, imported.factors
    exclusion_counts = imported.exclusion_counts
    reasons = format_counts({reason.text: count for reason, count in exclusion_counts.items()})
    if members.empty:
        raise InputError(f"{study.path}: it contains no credible set ({reasons or 'no signal'}).")
    if study.gene:
        members["gene_id"] = study.gene
    members = _rank_members(_assign_ids(members, study))
    signals = _build_signals(members, study)
    if factors:
        evidence = pd.DataFrame(factors).merge(signals[["effect", "signal_id", "chrom"]])
        signals["log10_bf"] = signals["effect"].map(evidence.set_index("effect")["log10_bf"])
    qc = StudyQc(
        content=Content.CREDIBLE_SETS,
        n=study.settings.n,
        source_build=imported.build,
        rows_read=imported.row_count,
        rows_used=imported.row_count - exclusion_counts.total(),
        rows_set_aside=exclusion_counts.total(),
        set_aside_reasons=reasons,
    )
    notes = [Note(IngestNoteCode.COLUMN_MAPPING, file.describe_columns())]
    notes += _build_notes(signals, imported.build, build)
    slices = members.groupby("chrom").size().reset_index(name="n_variants")
    return {
        STUDIES: STUDIES.build_frame([build_study_row(study, qc, build)]),
        NOTES: build_notes_frame(study.study_id, "import", notes),
        SLICES: _add_missing_columns(SLICES, slices),
        LOCI: _add_missing_columns(LOCI, signals.assign(status="imported", n_signals=1)),
        SIGNALS: _add_missing_columns(SIGNALS, signals),
        IMPORTED_SETS: _add_missing_columns(IMPORTED_SETS, signals),
        CREDIBLE_SETS: _add_missing_columns(CREDIBLE_SETS, members),
    } | ({BAYES_FACTORS: _add_missing_columns(BAYES_FACTORS, evidence)} if factors else {})


def _add_missing_columns(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{name: None for name in table.schema.names if name not in frame})


def _assign_ids(members: pd.DataFrame, study: StudyFile) -> pd.DataFrame:
    """Add ids that preserve the trait and the source's set name, so that labels can be joined."""
    name = members["set_id"]
    # A bare number restarts in each region, and perhaps on each chromosome.
    is_bare = name.str.fullmatch(r"(?i)(L|CS)?_?\d+")
    name = name.mask(is_bare & members["region"].notna(), members["region"] + "_" + name)
    chroms = members.groupby([members["trait"], name], dropna=False)["chrom"].transform("nunique")
    name = name.mask(chroms > 1, "chr" + members["chrom"] + "_" + name)
    locus_id = (members["trait"] + "|" + name).fillna(name)
    site = members["chrom"] + "_" + members["pos"].astype("str")
    return members.assign(
        study_id=study.study_id,
        source_set_id=name,
        locus_id=locus_id,
        signal_id=study.study_id + ":" + locus_id,
        variant_id=format_variant_ids(members).fillna(site),
    )


def _rank_members(members: pd.DataFrame) -> pd.DataFrame:
    """Sort each set by posterior, normalise it, and add `rank` and `in_95`."""
    members = members.sort_values(
        ["chrom", "signal_id", "posterior", "variant_key"],
        ascending=[True, True, False, True],
        ignore_index=True,
    )
    sets = members.groupby("signal_id", sort=False)["posterior"]
    # A PIP also counts a locus's other signals, so those of one set can add up to more than 1.
    total = sets.transform("sum")
    scale: Floats = np.maximum(total, 1)
    return members.assign(
        total=total,
        pip=members["pip"].fillna(members["posterior"]),
        posterior=members["posterior"] / scale,
        in_95=(sets.cumsum() - members["posterior"]) / scale < COVERAGE - 1e-12,
        rank=sets.cumcount() + 1,
    )


def _build_signals(members: pd.DataFrame, study: StudyFile) -> pd.DataFrame:
    extent = members.groupby("signal_id").agg(
        start=("pos", "min"), end=("pos", "max"), n_variants=("pos", "size")
    )
    if (spans := extent["end"] - extent["start"]).max() > _MAX_SET_SPAN_BP:
        raise InputError(
            f"{study.path}: the set {spans.idxmax()} spans {spans.max() / 1e6:.0f} Mb. If sets are "
            "numbered within each locus, pass that column as --column region=NAME."
        )
    covered_posteriors = members[members["in_95"]].groupby("signal_id")["posterior"]
    signals = (
        members[members["rank"] == 1]
        .join(extent, on="signal_id")
        .join(covered_posteriors.agg(set_size="size", coverage="sum"), on="signal_id")
    )
    kind = signals["kind"].fillna(study.kind.value)
    gene = signals["gene_id"].fillna(signals["trait"]).str.extract(r"(ENSG\d{11})")[0]
    return signals.assign(
        kind=kind,
        method="imported",
        lead_variant_id=signals["variant_id"],
        neg_log10_p=neg_log10_p_from_z(signals["z"]),
        molecular_trait_id=signals["trait"].where(kind != Kind.GWAS),
        gene_id=gene.fillna(signals["gene_id"]).where(kind != Kind.GWAS),
        **_build_flag_columns(signals),
    )


def _build_flag_columns(signals: pd.DataFrame) -> dict[str, pd.Series]:
    """Return `grade`, `flags` and `flag_codes`. The text retains the source's own QC flags."""
    masks = {
        qc_flags.IMPORTED_PICS: signals["source_method"] == "pics",
        qc_flags.IMPORTED_LOW_PURITY: signals["low_purity"].str.fullmatch(_TRUE_PATTERN),
        qc_flags.IMPORTED_INCOMPLETE: signals["total"] < MIN_POSTERIOR_SUM,
        qc_flags.IMPORTED_RESCALED: signals["total"] > MAX_POSTERIOR_SUM,
    }
    base_flag = qc_flags.IMPORTED
    texts = (f"{base_flag.text}: " + signals["flags"].replace("", None)).fillna(base_flag.text)
    codes = pd.Series(base_flag.code, signals.index)
    grades = pd.Series(str(base_flag.grade), signals.index)
    for flag, mask in masks.items():
        texts = texts.mask(mask, texts + qc_flags.TEXT_SEPARATOR + flag.text)
        codes = codes.mask(mask, codes + qc_flags.CODE_SEPARATOR + flag.code)
        grades = grades.mask(mask & (grades < flag.grade), flag.grade)
    return {"grade": grades, "flags": texts, "flag_codes": codes}


def _build_notes(signals: pd.DataFrame, source_build: Build, build: Build) -> list[Note]:
    notes = []
    if source_build != build:
        notes.append(Note(IngestNoteCode.LIFTED, f"It was lifted from {source_build}."))
    if (n_traits := signals["trait"].nunique()) > 1:
        text = f"Its {len(signals):,} sets belong to {n_traits:,} traits, which are not pooled."
        notes.append(Note(IngestNoteCode.MULTIPLE_TRAITS, text))
    if count := signals["effect_allele"].isna().sum():
        text = f"{count:,} sets have no alleles; they are matched to other studies by position."
        notes.append(Note(IngestNoteCode.SETS_WITHOUT_ALLELES, text))
    if count := (signals["gene_id"].isna() & (signals["kind"] != Kind.GWAS)).sum():
        text = (
            f"{count:,} QTL sets name no gene: they are colocalised, but add nothing to gene "
            "scores. Add a gene_id column to use them."
        )
        notes.append(Note(IngestNoteCode.SETS_WITHOUT_GENE, text))
    return notes
