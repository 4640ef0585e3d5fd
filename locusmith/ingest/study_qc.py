"""A study's QC metrics, and its row of the STUDIES table."""

from dataclasses import dataclass
from enum import StrEnum

from locusmith.genome.builds import Build
from locusmith.ingest.study_file import StudyFile
from locusmith.settings.study import Content
from locusmith.store.tables.study import DirectionCheck, MixtureCheck, SampleSizeSource


class FrequencyCheck(StrEnum):
    """How a study's effect allele frequencies compare with the panel's."""

    AGREES = "agrees"
    MINOR_AGREES = "minor allele's agrees"
    UNCHECKED = "not checked"
    ALWAYS_MINOR = "always minor"
    INVERTED = "mirrored"
    DIFFERS = "differs"


@dataclass(frozen=True, kw_only=True)
class StudyQc:
    """The STUDIES columns that are measured from the file. Field names are column names."""

    content: Content
    rows_read: int
    rows_used: int = 0
    rows_set_aside: int = 0
    set_aside_reasons: str = ""
    rows_in_panel: int = 0
    n: float | None = None
    layout: str | None = None
    source_build: Build | None = None
    z_sources: str | None = None
    n_source: SampleSizeSource | None = None
    lambda_gc: float | None = None
    p_mismatch: float | None = None
    frequency_check: FrequencyCheck | None = None
    frequency_r: float | None = None
    direction_check: DirectionCheck | None = None
    ld_mixture: str | None = None
    ld_mixture_check: MixtureCheck | None = None


def build_study_row(study: StudyFile, qc: StudyQc, build: Build | None = None) -> dict[str, object]:
    """Return the STUDIES row of `study`, whose results are on `build`."""
    settings = study.settings
    return vars(qc) | {
        "study_id": study.study_id,
        "kind": study.kind,
        "trait": settings.trait,
        "trait_ids": ",".join(settings.trait_ids) or None,
        "ancestry": settings.ancestry,
        "tissue": study.tissue,
        "build": build,
        "cases": settings.cases,
        "controls": settings.controls,
    }
