"""Export a harmonised GWAS in the GWAS Catalog's format (GWAS-SSF), with its metadata file."""

import hashlib
from collections import Counter
from datetime import date
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from locusmith.errors import InputError
from locusmith.formats.tabular.tsv import write_tsv
from locusmith.genome.builds import CHROMOSOMES
from locusmith.settings.study import Content, Kind, parse_ancestry_fractions
from locusmith.steps.exports.output import ExportResult, open_text_output
from locusmith.steps.exports.p_values import compute_p_mantissa_and_exponent
from locusmith.store.manifest import StudyRecord
from locusmith.store.reader import Store
from locusmith.store.tables.study import (
    EFFECTIVE_SAMPLE_SIZE_SOURCES,
    SLICES,
    VARIANTS,
    DirectionCheck,
    ZSource,
)

_ANCESTRY_CATEGORIES = {
    "EUR": "European",
    "EAS": "East Asian",
    "SAS": "South Asian",
    "AFR": "African unspecified",
    "AMR": "Hispanic or Latin American",
}
# Heuristic bound on beta / z as a standard error; it excludes the infinity from z = 0.
_MAX_DERIVED_SE = 1e9


class _Adjustment(Enum):
    """A deviation from the study's own values. Each value completes the note "N rows ..."."""

    PANEL_FREQUENCY = "have the LD panel's allele frequency, since the study provides none"
    STANDARDISED = "have beta and standard error on the standardised scale, from z, N and frequency"
    EXCLUDED = "are excluded for a missing allele, signed effect, standard error or frequency"
    INCOMPLETE = "are missing a field that the standard requires"


def write_gwas_ssf(
    store: Store, record: StudyRecord, path: Path, *, keep_incomplete: bool
) -> ExportResult:
    """Write the study `record` to `path`, one chromosome at a time, and PATH-meta.yaml.

    `keep_incomplete` retains rows that are missing a required field.
    """
    study = store.table("studies", studies=[record.study_id]).to_dict("records")[0]
    if record.kind != Kind.GWAS or study["content"] == Content.CREDIBLE_SETS:
        raise InputError(
            f"GWAS-SSF requires GWAS summary statistics, and {record.study_id} has none."
        )
    if not path.name.endswith((".tsv", ".tsv.gz")):
        raise InputError(f"{path}: the name of a GWAS-SSF file ends in .tsv or .tsv.gz.")
    chroms = sorted(store.results.read_frame(SLICES, [record.key])["chrom"], key=CHROMOSOMES.index)
    adjustment_counts, row_count = Counter[_Adjustment](), 0
    with open_text_output(path) as file:
        for chrom in chroms:
            variants = store.results.read_frame(VARIANTS, [record.key], chroms=[chrom])
            rows = _build_ssf_rows(variants, adjustment_counts, keep_incomplete=keep_incomplete)
            # For a case-control study, the store has only the effective sample size.
            if pd.notna(study["cases"]) or study["n_source"] in EFFECTIVE_SAMPLE_SIZE_SOURCES:
                del rows["n"]
            write_tsv(rows, file, header=chrom == chroms[0])
            row_count += len(rows)
        if not row_count:
            raise InputError(
                f"No row of {record.study_id} has all that GWAS-SSF requires: both alleles, a "
                "frequency, and beta with its error (or z with N). Run it again with --n, or "
                "pass --keep-incomplete."
            )
    notes = [
        f"{count:,} rows {adjustment.value}." for adjustment, count in (+adjustment_counts).items()
    ]
    if study["direction_check"] == DirectionCheck.UNVERIFIED:
        notes.append("The direction of effects is not verified: it rests on the source's header.")
    with path.open("rb") as written:
        md5 = hashlib.file_digest(written, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    metadata = _build_metadata(study, notes) | {
        "data_file_name": path.name,
        "data_file_md5sum": md5,
    }
    with open_text_output(metadata_path := path.with_name(f"{path.name}-meta.yaml")) as file:
        yaml.safe_dump(metadata, file, sort_keys=False, allow_unicode=True)
    return ExportResult([path, metadata_path], notes)


def _build_ssf_rows(
    variants: pd.DataFrame, adjustment_counts: Counter[_Adjustment], *, keep_incomplete: bool
) -> pd.DataFrame:
    """Convert one chromosome's `variants` to GWAS-SSF columns, updating `adjustment_counts`."""
    eaf = variants["eaf"].fillna(variants["panel_eaf"])
    z = variants["z"].mask(variants["z_source"] == ZSource.UNSIGNED_P.label)
    se = variants["se"].fillna(
        (variants["beta"] / z).where(lambda ratio: ratio.between(0, _MAX_DERIVED_SE))
    )
    has_scale = se.notna()
    # Zhu et al. 2016: the standard error of an effect on a trait of variance 1.
    se = se.fillna(
        (2 * eaf * (1 - eaf) * (variants["n"] + z**2)).where(lambda precision: precision > 0)
        ** -0.5
    )
    mantissa, exponent = (pa.array(part) for part in compute_p_mantissa_and_exponent(variants["z"]))
    p = pc.binary_join_element_wise(
        mantissa.cast(pa.string()), exponent.cast(pa.int64()).cast(pa.string()), "e"
    )
    rows = pd.DataFrame(
        {
            "chromosome": CHROMOSOMES.index(variants["chrom"].iloc[0]) + 1,
            "base_pair_location": variants["pos"],
            **{
                allele: variants[allele].mask(variants[allele] == "N")
                for allele in ("effect_allele", "other_allele")
            },
            "beta": variants["beta"].where(has_scale).fillna(z * se),
            "standard_error": se,
            "effect_allele_frequency": eaf,
            "p_value": p.to_pandas(),
        }
    )
    is_complete = rows.notna().all(axis=1)
    is_retained = is_complete | keep_incomplete
    adjustment_counts[_Adjustment.INCOMPLETE if keep_incomplete else _Adjustment.EXCLUDED] += (
        ~is_complete
    ).sum()
    adjustment_counts[_Adjustment.PANEL_FREQUENCY] += (
        is_retained & variants["eaf"].isna() & eaf.notna()
    ).sum()
    adjustment_counts[_Adjustment.STANDARDISED] += (is_retained & ~has_scale & se.notna()).sum()
    return rows.assign(
        rsid=variants["rsid"].where(variants["rsid"].str.fullmatch(r"rs\d+")),
        n=np.rint(variants["n"]).astype("Int64"),
    )[is_retained]


def _build_metadata(study: dict[Any, Any], notes: list[str]) -> dict[str, Any]:
    study = {name: value for name, value in study.items() if pd.notna(value)}
    sample: dict[str, Any] = {}
    if "cases" in study:
        cases, controls = int(study["cases"]), int(study["controls"])
        sample = {"sample_size": cases + controls, "case_control_study": True}
        sample |= {"case_count": cases, "control_count": controls}
    elif "n" in study:
        sample = {"sample_size": round(study["n"])}
        if study.get("n_source") in EFFECTIVE_SAMPLE_SIZE_SOURCES:
            notes = [*notes, "The sample size is an effective one."]
    if "ancestry" in study:
        names = parse_ancestry_fractions(study["ancestry"])
        sample["sample_ancestry_category"] = [
            _ANCESTRY_CATEGORIES.get(name, "Other") for name in names
        ]
    metadata = {
        "author_notes": " ".join([f"{study['study_id']}, as harmonised by Locusmith.", *notes]),
        "date_metadata_last_modified": date.today(),
        "trait_description": "trait" in study and [study["trait"]],
        "ontology_mapping": "trait_ids" in study and study["trait_ids"].split(","),
        "genome_assembly": study["build"],
        "coordinate_system": "1-based",
        "samples": sample and [sample],
        "file_type": "GWAS-SSF v1.0",
        "is_sorted": True,
    }
    # For the Catalog, "harmonised" means that the other allele is the reference allele.
    return {key: value for key, value in metadata.items() if value} | {"is_harmonised": False}
