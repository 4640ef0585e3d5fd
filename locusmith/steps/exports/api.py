"""Validate export options and dispatch to the writer for the format."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from locusmith.errors import InputError
from locusmith.settings.export import ExportSettings, Format
from locusmith.settings.study import Kind
from locusmith.settings.validation import validate_settings
from locusmith.steps.exports.gwas_ssf import write_gwas_ssf
from locusmith.steps.exports.magma import write_magma, write_pops
from locusmith.steps.exports.open_targets import write_open_targets
from locusmith.steps.exports.output import ExportResult
from locusmith.steps.exports.tables import write_tables
from locusmith.store.manifest import StudyRecord
from locusmith.store.reader import Store
from locusmith.store.tables.public import PUBLIC_TABLES

_TABULAR_FORMATS = (Format.TSV, Format.PARQUET, Format.XLSX)
_OPEN_TARGETS_FORMATS = (Format.OPEN_TARGETS, Format.GENTROPY_4)


def export(store: Store, table: str | None = None, **options: Any) -> ExportResult:
    """Export `table` from `store`, or everything that the format supports, as `locusmith export`
    does.

    Each flag is a keyword in `options`, such as `format="xlsx", study=["ldl"]`. Returns the written
    paths and any notes.
    """
    raw_settings = asdict(
        ExportSettings(**{name: value for name, value in options.items() if value is not None})
    )
    settings = validate_settings(ExportSettings, raw_settings)
    settings = replace(settings, format=_resolve_format(settings))
    _validate_options(store, table, settings)
    try:
        return _write_export(store, table, settings)
    except OSError as error:
        if not settings.out:
            raise
        raise InputError(f"{settings.out}: cannot be written: {error.strerror}.") from None


def _resolve_format(settings: ExportSettings) -> Format:
    suffix = settings.out.suffix.lower().removeprefix(".") if settings.out else ""
    if suffix in ("csv", "xls"):
        raise InputError(f"{settings.out}: tables are written as .tsv, .parquet or .xlsx.")
    return settings.format or (Format(suffix) if suffix in _TABULAR_FORMATS else Format.TSV)


def _validate_options(store: Store, table: str | None, settings: ExportSettings) -> None:
    """Reject options that the format would ignore, and unknown study ids."""
    export_format, study_ids = settings.format, [study.study_id for study in store.manifest.studies]
    for study_id in set(settings.study) - set(study_ids):
        available = ", ".join(study_ids[:20]) + ", ..." * (len(study_ids) > 20)
        raise InputError(f"{store.location} has no study {study_id!r}. It has {available}.")
    has_tables = export_format in (*_TABULAR_FORMATS, *_OPEN_TARGETS_FORMATS)
    if table and not has_tables:
        raise InputError(f"--format {export_format} takes no table. Select the study with --study.")
    if settings.trait and not has_tables:
        raise InputError(f"--format {export_format} takes no --trait. Select it with --study.")
    if settings.sets_overlap and (not has_tables or not (table or "coloc").startswith("coloc")):
        raise InputError(f"--sets-overlap filters colocalisations, not {table or export_format}.")
    if settings.fasta and export_format not in _OPEN_TARGETS_FORMATS:
        raise InputError("--fasta is for --format open-targets or gentropy-4.")
    if settings.keep_incomplete and export_format != Format.GWAS_SSF:
        raise InputError("--keep-incomplete is for --format gwas-ssf.")
    is_single_file = not settings.out or settings.out.suffix.lower() in (".tsv", ".gz", ".parquet")
    if export_format in (Format.TSV, Format.PARQUET) and not table and is_single_file:
        raise InputError(
            "Name a table, or pass a directory as --out to export all of them: "
            f"{', '.join(PUBLIC_TABLES)}."
        )


def _write_export(store: Store, table: str | None, settings: ExportSettings) -> ExportResult:
    if settings.format in _TABULAR_FORMATS:
        return write_tables(store, table, settings)
    if not (out := settings.out):
        raise InputError(f"--format {settings.format} writes files. Pass --out.")
    if settings.format in _OPEN_TARGETS_FORMATS:
        return write_open_targets(store, table, out, settings)
    study = _select_single_study(store, settings)
    if settings.format == Format.GWAS_SSF:
        path = _resolve_output_path(out, f"{study.study_id}.tsv.gz")
        return write_gwas_ssf(store, study, path, keep_incomplete=settings.keep_incomplete)
    write = write_magma if settings.format == Format.MAGMA else write_pops
    out.parent.mkdir(parents=True, exist_ok=True)
    if not (paths := write(store, study.study_id, _resolve_output_path(out, study.study_id))):
        raise InputError(f"{store.location} has no PoPS scores for {study.study_id}.")
    return ExportResult(paths)


def _select_single_study(store: Store, settings: ExportSettings) -> StudyRecord:
    studies = [
        study
        for study in store.manifest.studies
        if (study.study_id in settings.study if settings.study else study.kind == Kind.GWAS)
    ]
    if len(studies) != 1:
        raise InputError(f"--format {settings.format} exports one GWAS. Select it with --study.")
    return studies[0]


def _resolve_output_path(out: Path, name: str) -> Path:
    return out / name.replace("/", "_") if out.is_dir() else out
