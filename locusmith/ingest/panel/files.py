"""Discovery of the genotype files that `--ld` refers to, and selection of their samples."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from locusmith.errors import InputError
from locusmith.formats.genotypes.base import GenotypeFile
from locusmith.formats.genotypes.bgen import BgenFile
from locusmith.formats.genotypes.plink import BedFiles, PgenFiles
from locusmith.formats.genotypes.samples import read_id_columns, read_sample_table
from locusmith.formats.genotypes.vcf import VcfFile
from locusmith.settings.reference import ReferenceInputs

# In order of read speed, which is the precedence if a panel is present in several formats.
_FORMATS: dict[str, type[GenotypeFile]] = {
    ".bed": BedFiles,
    ".pgen": PgenFiles,
    ".bed.gz": BedFiles,
    ".pgen.zst": PgenFiles,
    **dict.fromkeys((".bcf", ".vcf.gz", ".vcf.bgz", ".vcf"), VcfFile),
    ".bgen": BgenFile,
}
_COMPANION_SUFFIX_PATTERN = re.compile(r"\.(bim|fam|pvar|psam|sample)(\.gz|\.zst)?$")
_CHROMOSOME_PATTERN = r"[._-]?(chr)?[._-]?(\d+|X|XY)"
# A release's files for Y and the mitochondrion contain other samples, and are not used.
_IGNORED_FILE_PATTERN = re.compile(r"^\.|(^|[._-])chr(Y|MT?)[._-]", re.IGNORECASE)


def find_genotype_files(panel: Path) -> list[GenotypeFile]:
    """Return the files of `panel`: a file, a directory, a prefix or a per-chromosome prefix."""
    if panel.is_file() and (files := _match_files([panel], ".*")):
        return files
    if panel.is_dir():
        files = _match_files(
            [path for path in panel.iterdir() if not _IGNORED_FILE_PATTERN.search(path.name)], ".*"
        )
    else:
        siblings = list(panel.parent.glob("*"))
        stem = re.escape(_COMPANION_SUFFIX_PATTERN.sub("", panel.name))
        files = _match_files(siblings, stem) or _match_files(
            siblings, rf"{stem}(?!(?<=\d)\d){_CHROMOSOME_PATTERN}"
        )
    if not files:
        hint = " An LD matrix needs --ld-variants and --ld-n." if panel.is_file() else ""
        raise InputError(f"{panel}: no PLINK .bed or .pgen, VCF, BCF or BGEN file there.{hint}")
    return files


def select_samples(
    files: list[GenotypeFile], inputs: ReferenceInputs
) -> tuple[list[GenotypeFile], pd.DataFrame]:
    """Return `files` restricted to the samples that `inputs` requests, and those samples' table."""
    sample_table = (
        read_sample_table(inputs.panel_samples).drop_duplicates() if inputs.panel_samples else None
    )
    if sample_table is not None and sample_table["sample_id"].duplicated().any():
        duplicate_id = sample_table.loc[sample_table["sample_id"].duplicated(), "sample_id"].iloc[0]
        raise InputError(
            f"{inputs.panel_samples}: it has conflicting rows for sample {duplicate_id}."
        )
    keep_ids = read_id_columns(inputs.keep) if inputs.keep else []
    selected_files, selected_samples = [], []
    for file in files:
        samples = file.read_samples()
        if sample_table is not None:
            samples = _join_sample_table(
                samples, sample_table, f"{inputs.panel_samples}", file.path
            )
        is_selected = _select_by_population(samples, inputs.population, file.path)
        if inputs.keep:
            is_selected &= _select_by_id(samples, keep_ids, inputs.keep, file.path)
        sample_indices = np.flatnonzero(is_selected)
        if len(sample_indices) < 2:
            raise InputError(
                f"{file.path}: LD needs at least 2 samples; found {len(sample_indices)}."
            )
        selected_files.append(
            file if is_selected.all() else replace(file, sample_indices=sample_indices)
        )
        selected_samples.append(samples.iloc[sample_indices].reset_index(drop=True))
        if not selected_samples[-1]["sample_id"].equals(selected_samples[0]["sample_id"]):
            raise InputError(
                f"{file.path} and {files[0].path.name} do not contain the same samples in the same "
                "order. Pass a directory with one panel, or --keep with their common samples."
            )
        # Sex may be recorded only in the file of chromosome X.
        selected_samples[0] = selected_samples[0].combine_first(selected_samples[-1])
    return selected_files, selected_samples[0]


def group_samples_by_population(samples: pd.DataFrame) -> dict[str, list[int]]:
    """Return the row indices of `samples` for each label in any population column."""
    labels = samples.drop(columns=["sample_id", "male"]).melt(ignore_index=False)["value"].dropna()
    return {
        str(name): sorted(set(indices)) for name, indices in labels.groupby(labels).groups.items()
    }


def _match_files(paths: list[Path], pattern: str) -> list[GenotypeFile]:
    files_by_stem: dict[str, GenotypeFile] = {}
    for suffix, file_class in _FORMATS.items():
        for path in paths:
            stem = path.name[: -len(suffix)]
            if path.name.lower().endswith(suffix) and re.fullmatch(pattern, stem):
                files_by_stem.setdefault(stem, file_class(path))
    return [files_by_stem[stem] for stem in sorted(files_by_stem)]


def _join_sample_table(
    samples: pd.DataFrame, sample_table: pd.DataFrame, source_name: str, path: Path
) -> pd.DataFrame:
    if not samples["sample_id"].isin(sample_table["sample_id"]).any():
        raise InputError(_format_no_match_error(source_name, path, samples))
    return samples[["sample_id"]].merge(sample_table, how="left").combine_first(samples)


def _select_by_population(samples: pd.DataFrame, names: tuple[str, ...], path: Path) -> pd.Series:
    is_selected = pd.Series(not names, samples.index)
    indices_by_population = group_samples_by_population(samples) if names else {}
    for name in ",".join(names).upper().replace(",", " ").split():
        if name not in indices_by_population:
            choices = (
                f"It has {', '.join(indices_by_population)}."
                if indices_by_population
                else "Pass --panel-samples."
            )
            raise InputError(f"{path}: no sample is in the population {name}. {choices}")
        is_selected[indices_by_population[name]] = True
    return is_selected


def _select_by_id(
    samples: pd.DataFrame, keep_ids: list[pd.Series], keep: Path, path: Path
) -> pd.Series:
    is_selected = max((samples["sample_id"].isin(ids) for ids in keep_ids), key=np.sum)
    if not is_selected.any():
        raise InputError(_format_no_match_error(f"{keep}", path, samples))
    if samples.loc[is_selected, "sample_id"].duplicated().any():
        raise InputError(f"{path}: --keep matches by IID, but the file has duplicate IIDs.")
    return is_selected


def _format_no_match_error(source_name: str, path: Path, samples: pd.DataFrame) -> str:
    examples = ", ".join(samples["sample_id"].head(2))
    return f"{source_name}: it lists no sample of {path.name}, whose ids include {examples}."
