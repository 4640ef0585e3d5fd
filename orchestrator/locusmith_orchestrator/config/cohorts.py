"""The `cohorts` of a study in studies.yaml."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from locusmith.errors import InputError
from locusmith.ingest.study_file import Cohort, StudyFile
from locusmith.settings.reference import ReferenceInputs
from locusmith.settings.study import Kind, StudySettings
from locusmith.settings.validation import validate_settings
from locusmith_orchestrator.config.yaml_file import PANEL_KEYS

_STUDY_ONLY_KEYS = {"study_id", "ancestry", "cohorts"}


def build_cohort_study(
    entry: dict[str, Any],
    run_inputs: ReferenceInputs,
    build_study: Callable[[dict[str, Any]], StudyFile],
) -> StudyFile:
    """Return the study of `entry`, whose other keys are defaults for each of its `cohorts`.

    `build_study` returns the study of an entry that has a `file`. A cohort without an `ld` uses
    the panel in `run_inputs`.
    """
    settings = validate_settings(StudySettings, entry)
    if settings.n or settings.cases:
        raise InputError("set n, or cases and controls, for each cohort and not for the study.")
    defaults = {key: value for key, value in entry.items() if key not in _STUDY_ONLY_KEYS}
    cohorts = []
    for cohort_entry in entry["cohorts"]:
        study = build_study(defaults | cohort_entry)
        if study.kind != Kind.GWAS:
            raise InputError(f"its kind is {study.kind}, but only a GWAS can have cohorts.")
        inputs = ReferenceInputs(build=run_inputs.build) if "ld" in cohort_entry else run_inputs
        cohort_inputs = validate_settings(ReferenceInputs, cohort_entry)
        inputs = replace(
            inputs, **{key: getattr(cohort_inputs, key) for key in PANEL_KEYS & cohort_entry.keys()}
        )
        if not isinstance(inputs.ld, Path):
            raise InputError(f"cohort {study.study_id} has no panel. Set its `ld`, or pass --ld.")
        cohorts.append(Cohort(study, inputs))
    cohorts.sort(key=lambda cohort: cohort.study.study_id)  # results do not depend on their order
    names = [cohort.study.study_id for cohort in cohorts]
    if duplicate := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two cohorts are named {duplicate}. Set a distinct study_id for each.")
    study_id = settings.study_id or "_".join(names)
    return StudyFile(cohorts[0].study.path, study_id, settings=settings, cohorts=tuple(cohorts))
