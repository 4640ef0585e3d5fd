"""Ingesting gene tests from MAGMA's .genes.out and .genes.raw files."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from locusmith.errors import InputError
from locusmith.formats.genes.magma import read_genes_out, read_genes_raw
from locusmith.genome.variants import decode_chromosomes, encode_chromosomes
from locusmith.ingest.study_file import StudyFile
from locusmith.ingest.study_qc import StudyQc, build_study_row
from locusmith.methods.pvalues import LN10
from locusmith.reference.gene_ids import to_gene_ids
from locusmith.settings.study import Content, StudySettings
from locusmith.steps.genes.notes import GeneNoteCode
from locusmith.store.notes import Note, build_notes_frame
from locusmith.store.schema import Tables
from locusmith.store.tables.genes import GENE_LD, GENE_TESTS
from locusmith.store.tables.study import NOTES, STUDIES

_POSITIVE_COLUMNS = ["end", "n_variants", "effective_size"]
_INTEGER_COLUMNS = ["start", *_POSITIVE_COLUMNS]
_MIN_MATCHED_FRACTION = 0.5  # heuristic
# Heuristics that detect a file filtered by significance. Under the null hypothesis half of the
# genes have a negative z, and even for height a tenth do.
_MIN_NEGATIVE_Z_FRACTION = 0.01
_MIN_GENES_FOR_SIGN_CHECK = 100
_NOMINAL_Z = 1.64  # one-sided p = 0.05


def ingest_magma_results(
    out: Path | None,
    raw: Path | None,
    study_id: str,
    settings: StudySettings,
    genes: pd.DataFrame,
    aliases: pd.Series | None,
) -> Tables:
    """Return STUDIES and GENE_TESTS, with GENE_LD if `raw` is provided and a note otherwise.

    `out` and `raw` are the .genes.out and .genes.raw files; at least one is required. Genes that
    do not match the annotation `genes`, directly or through `aliases`, are excluded and counted.
    """
    path = raw or out
    assert path
    results = _read_results(out, raw, path)
    results["chrom"] = decode_chromosomes(encode_chromosomes(results["chrom"]))
    results["gene_id"] = to_gene_ids(results["gene"], genes, aliases)
    annotation = genes.set_index("gene_id").reindex(results["gene_id"]).set_axis(results.index)
    exclusion_masks = {
        "not in the annotation": results["gene_id"].isna(),
        "on another chromosome": results["chrom"] != annotation["chrom"],
        "no result": results["z"].isna(),
        "several rows for one gene": results["gene_id"].duplicated(keep=False),
    }
    reasons = pd.Series(
        np.select(list(exclusion_masks.values()), list(exclusion_masks), ""), results.index
    )
    is_used = reasons == ""
    # Either gene list may be much longer than the other, so compare with the shorter.
    if is_used.sum() < _MIN_MATCHED_FRACTION * min(len(results), len(genes)):
        raise InputError(
            f"{path}: only {is_used.sum():,} of its {len(results):,} genes are in the annotation; "
            f"{results.loc[~is_used, 'gene'].iloc[0]} is not. Pass --gene-ids, a table that maps "
            "its ids to Ensembl ids or symbols."
        )
    tests = results[is_used].astype(dict.fromkeys(_INTEGER_COLUMNS, int))
    tests = tests.assign(
        study_id=study_id, symbol=annotation["symbol"], neg_log10_p=-log_ndtr(-tests["z"]) / LN10
    )
    reason_counts = reasons[~is_used].value_counts()
    qc = StudyQc(
        content=Content.GENE_TESTS,
        n=tests["n"].max(),
        rows_read=len(results),
        rows_used=len(tests),
        rows_set_aside=len(results) - len(tests),
        set_aside_reasons="; ".join(f"{text}: {count}" for text, count in reason_counts.items()),
    )
    # Of the study settings, only `trait` applies to gene tests and is part of their result key.
    study = build_study_row(
        StudyFile(path, study_id, settings=StudySettings(trait=settings.trait)), qc
    )
    tables = {STUDIES: STUDIES.build_frame([study]), GENE_TESTS: tests}
    if raw:
        # Excluded genes keep their rows, because correlations refer to genes by row offset.
        ld = results.assign(gene_id=results["gene_id"].where(is_used), spectrum=None)
        return tables | {GENE_LD: ld.dropna(subset="chrom")}
    note = Note(
        GeneNoteCode.MISSING_GENE_CORRELATIONS,
        f"There is no .genes.raw file for {path.name}, so PoPS assumes that neighbouring genes are "
        "uncorrelated and has no minor allele counts. Gene clusters may be overweighted.",
    )
    return tables | {NOTES: build_notes_frame(study_id, "gene_test", [note])}


def _read_results(out: Path | None, raw: Path | None, path: Path) -> pd.DataFrame:
    """Read and validate `path`, which is `raw` if provided and `out` otherwise."""
    results = read_genes_raw(raw) if raw else read_genes_out(path).assign(mean_mac=np.nan)
    if results.empty:
        raise InputError(f"{path}: the file contains no genes.")
    if raw and out:
        out_z = read_genes_out(out).drop_duplicates("gene").set_index("gene")["z"]
        is_consistent = out_z.index.isin(results["gene"]).all() and np.allclose(
            out_z.reindex(results["gene"]), results["z"], rtol=1e-3, atol=1e-3, equal_nan=True
        )
        if not is_consistent:
            raise InputError(f"{raw}: its genes or z-scores do not match {out.name}.")
    tested = results[results["z"].notna()]
    z = tested["z"]
    is_invalid = ~(tested[_POSITIVE_COLUMNS] > 0).all(axis=1) | tested["start"].isna() | np.isinf(z)
    if is_invalid.any():
        gene = tested.loc[is_invalid, "gene"].iloc[0]
        raise InputError(f"{path}: gene {gene} is missing a position, a SNP count or a finite z.")
    has_too_few_negatives = (
        len(tested) > _MIN_GENES_FOR_SIGN_CHECK and (z < 0).mean() < _MIN_NEGATIVE_Z_FRACTION
    )
    if has_too_few_negatives or z.min() > _NOMINAL_Z:
        raise InputError(
            f"{path}: the file is filtered to significant genes. PoPS requires all tested genes."
        )
    return results.assign(mean_mac=results["mean_mac"].where(results["mean_mac"] > 0))
