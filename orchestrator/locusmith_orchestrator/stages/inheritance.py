"""The evidence that a study takes from the store when a command does not provide it.

A study keeps its stored evidence unless a flag replaces it or --without removes it. Until its
genes are first scored, it also takes each kind that it is missing from the newest study that has
it. Evidence is either a config field annotated with `Evidence`, or the entire config of a stage
that has an `enabling_flag`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

from locusmith.errors import InputError
from locusmith.settings.reference import ReferenceInputs, ReferenceSources, Role
from locusmith.store.keys import KEY_PATTERN
from locusmith.store.manifest import StudyRecord
from locusmith_orchestrator.inputs.context import InputContext
from locusmith_orchestrator.inputs.stored_references import get_genes_key
from locusmith_orchestrator.stages.base import Evidence, Stage, StageConfig
from locusmith_orchestrator.stages.names import StageName
from locusmith_orchestrator.stages.registry import STAGES

# For each requested stage. None if the command does not have the stage's `enabling_flag`.
type StageConfigs = Mapping[StageName, StageConfig | None]
type SerialisedConfigs = dict[str, dict[str, Any]]

_MAX_FILES_IN_MESSAGE = 3


@dataclass(frozen=True)
class _Slot:
    """Where one kind of evidence is stored: a field of a stage's config, or the entire config."""

    stage: StageName
    evidence: Evidence
    field_name: str | None = None
    empty_value: Any = None

    def get_value(self, configs: SerialisedConfigs) -> Any:
        config = configs.get(self.stage)
        return config.get(self.field_name) if config and self.field_name else config

    def set_value(self, configs: SerialisedConfigs, value: Any) -> None:
        if self.field_name is None and value:
            configs[self.stage.value] = value
        elif self.field_name is None:
            configs.pop(self.stage, None)
        elif self.stage in configs:
            config = configs[self.stage] | {self.field_name: value or self.empty_value}
            adapter = STAGES[self.stage].config_adapter
            configs[self.stage] = adapter.validate_python(config).model_dump(mode="json")


class EvidenceResolver:
    """Combines the `configs` of a command with the evidence of the store's published studies."""

    def __init__(self, context: InputContext, configs: StageConfigs) -> None:
        self._context, self._configs = context, configs
        self._manifest = context.transaction.manifest
        self._studies = {study.study_id: study for study in self._manifest.studies}
        self._removed_flags = context.config[ReferenceSources].get_excluded_flags()
        removable_flags = {*Role, *(slot.evidence.flag for slot in _list_slots())}
        if invalid_flags := self._removed_flags - removable_flags:
            raise InputError(
                f"--without is {min(invalid_flags)!r}: expected one of "
                f"{', '.join(sorted(removable_flags))}."
            )
        self._find_default = cache(self._search_default)
        self._inherited_keys: dict[str, set[str]] = {}

    def resolve_configs(self, study_id: str) -> SerialisedConfigs:
        """Return the stage configs to publish for `study_id`. Other stages keep their configs."""
        previous = self._studies.get(study_id)
        stored = previous.stage_configs if previous else {}
        provided = {
            name.value: config.model_dump(mode="json")
            for name, config in self._configs.items()
            if config is not None
        }
        configs = stored | provided
        provided_flags = {slot.evidence.flag for slot in _list_slots() if slot.get_value(provided)}
        for index, slot in enumerate(_list_slots()):
            if slot.get_value(provided):
                continue
            # --pops-scores replaces --features in every stage, including those that cannot use it.
            is_replaced = slot.evidence.flag in provided_flags and slot.stage in self._configs
            if is_replaced or slot.evidence.flag in self._removed_flags:
                slot.set_value(configs, None)
            elif slot.stage in self._configs:
                value = slot.get_value(stored)
                if previous and value:
                    self._validate_kept_evidence(slot, previous)
                elif StageName.L2G not in stored:
                    value = self._find_default(index)
                if value:
                    slot.set_value(configs, self._apply_settings(slot, value))
                    self._inherited_keys.setdefault(slot.evidence.flag, set()).update(
                        re.findall(KEY_PATTERN, str(value))
                    )
        return configs

    def describe_inherited_evidence(self) -> list[str]:
        """Return a line for each kind of evidence that `resolve_configs` took from the store."""
        lines = []
        annotation_keys = {get_genes_key(study) for study in self._studies.values()}
        for flag, keys in self._inherited_keys.items():
            names = sorted(
                name
                for key in keys - annotation_keys
                for name in self._manifest.references.get(key, ())
            )
            names[_MAX_FILES_IN_MESSAGE:] = ["..."] * (len(names) > _MAX_FILES_IN_MESSAGE)
            option = f"--{flag} {', '.join(names)}".rstrip()
            lines.append(f"From the store: {option}. `--without {flag}` removes it.")
        return lines

    def _search_default(self, slot_index: int) -> Any:
        """Return the newest value of a slot that is valid for other studies, or None."""
        slot = _list_slots()[slot_index]
        if slot.evidence.is_study_specific:
            return None
        for study in reversed(self._manifest.studies):
            value = slot.get_value(study.stage_configs)
            if not value or not self._has_same_annotation(study):
                continue
            config = STAGES[slot.stage].config_adapter.validate_python(
                study.stage_configs[slot.stage]
            )
            if not config.is_study_specific and self._is_stored(value):
                return value
        return None

    def _validate_kept_evidence(self, slot: _Slot, study: StudyRecord) -> None:
        """Raise InputError if `study` cannot keep the evidence in `slot`."""
        references, value = self._context.references, slot.get_value(study.stage_configs)
        if not re.search(KEY_PATTERN, str(value)):  # it was not imported from a file
            return
        if not self._is_stored(value):
            problem = "is corrupt"
        elif slot.evidence.is_indexed_by_panel:
            if not self._context.config[ReferenceInputs].ld:
                return
            if study.panel_key in (None, references.panel_key):
                return
            problem = "was imported for a different --ld"
        elif self._has_same_annotation(study):
            return
        else:
            problem = "was imported with a different --genes"
        flag = slot.evidence.flag
        raise InputError(
            f"The stored --{flag} of {study.study_id} {problem}. "
            f"Pass it again, or remove it with `--without {flag}`."
        )

    def _is_stored(self, value: Any) -> bool:
        results = self._context.transaction.results
        return all(key in results for key in re.findall(KEY_PATTERN, str(value)))

    def _has_same_annotation(self, study: StudyRecord) -> bool:
        """Return whether the gene ids in the evidence of `study` are those of --genes."""
        references, genes_key = self._context.references, get_genes_key(study)
        if genes_key is None or not references.has_genes or genes_key == references.genes_key:
            return True
        # Keys also depend on --chain and on the reader's version, which do not change gene ids.
        digests = self._context.transaction.get_source_digests
        return bool(digests(genes_key) & digests(references.genes_key))

    def _apply_settings(self, slot: _Slot, value: Any) -> Any:
        """Return `value` with this command's option groups: only evidence is inherited."""
        if slot.field_name:
            return value
        config = STAGES[slot.stage].config_adapter.validate_python(value)
        groups = self._context.config.groups
        settings = {name: groups[type(item)] for name, item in config if type(item) in groups}
        return config.model_copy(update=settings).model_dump(mode="json")


@cache
def _list_slots() -> Sequence[_Slot]:
    return [slot for stage in STAGES.values() for slot in _list_stage_slots(stage)]


def _list_stage_slots(stage: Stage[Any]) -> Iterable[_Slot]:
    if stage.enabling_flag:
        yield _Slot(stage.name, Evidence(stage.enabling_flag.removeprefix("--")))
    for config_type in get_args(stage.config_type) or [stage.config_type]:
        for name, field in config_type.model_fields.items():
            for evidence in field.metadata:
                if isinstance(evidence, Evidence):
                    empty_value = field.annotation() if field.is_required() else field.default
                    yield _Slot(stage.name, evidence, name, empty_value)
