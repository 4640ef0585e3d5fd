"""Compares a run's studies with the published ones, so that only what changed is planned."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from locusmith.store.history import add_package_versions
from locusmith.store.keys import KEY_PATTERN
from locusmith.store.manifest import StudyRecord
from locusmith.store.transaction import StoreTransaction
from locusmith_orchestrator.stages.base import Stage


@dataclass(frozen=True)
class Baseline:
    """The published studies whose plans are still valid. If there are none, all are planned."""

    studies: Mapping[str, StudyRecord] = field(default_factory=dict)  # by id
    input_keys: frozenset[str] = frozenset()  # the references that their jobs read

    def has_changed(self, study: StudyRecord, stage: Stage[Any]) -> bool:
        """Return whether `study` is new, or differs in anything that the plan of `stage` reads."""
        published = self.studies.get(study.study_id)
        if published is None or published is study:
            return published is None
        return any(
            study.stage_configs.get(name) != published.stage_configs.get(name)
            for name in (stage.name, *stage.depends_on)
        ) or any(
            study.results.get(name) != published.results.get(name) for name in stage.depends_on
        )

    def list_retained_inputs(self, studies: Sequence[StudyRecord]) -> set[str]:
        """Return `input_keys` without those in the published records that `studies` replace."""
        replaced_records = "".join(
            published.model_dump_json()
            for study in studies
            if (published := self.studies.get(study.study_id, study)) is not study
        )
        return set(self.input_keys).difference(re.findall(KEY_PATTERN, replaced_records))


def find_baseline(
    transaction: StoreTransaction, studies: Sequence[StudyRecord], stage_versions: dict[str, str]
) -> Baseline:
    """Return the baseline for publishing `studies`.

    It is empty if a version differs from the last run's, if a published study is removed, replaced
    or moved, or if a published result is corrupt.
    """
    published_studies, last_run = transaction.manifest.studies, transaction.read_last_run()
    if (
        last_run is None
        or last_run.versions != add_package_versions(stage_versions)
        or [*map(_identify_study, published_studies)]
        != [*map(_identify_study, studies[: len(published_studies)])]
        or not all(
            key in transaction.results
            for study in published_studies
            for key in study.get_result_keys()
        )
    ):
        return Baseline()
    return Baseline(
        {study.study_id: study for study in published_studies}, frozenset(last_run.input_keys)
    )


def _identify_study(study: StudyRecord) -> tuple[str | None, ...]:
    return study.study_id, study.kind, study.key, study.panel_key
