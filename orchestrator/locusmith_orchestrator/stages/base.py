"""The contract between a stage's planner and the runner.

A planner is a pure function from `PlanInputs` to a `StagePlan`: it reads stored results, and
neither writes to the store nor modifies a study. The runner executes the plan.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

from pydantic import BaseModel, TypeAdapter

from locusmith.settings.study import Kind
from locusmith.store.keys import compute_result_key
from locusmith.store.manifest import StudyRecord
from locusmith.store.packs import Record, Results
from locusmith.store.schema import Tables
from locusmith_orchestrator.inputs.context import InputContext
from locusmith_orchestrator.inputs.references import DeferredImports
from locusmith_orchestrator.stages.names import StageName

WHOLE_GENOME = ""  # the `chrom` of a job or result that covers all chromosomes

# Result keys by job field name. An empty key means that an optional input is absent.
type JobInputs = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class Evidence:
    """Annotates a config field that keeps its stored value if a command omits its flag."""

    flag: str  # without the leading dashes, as --without names it
    is_study_specific: bool = False  # if set, it is never the default for another study
    is_indexed_by_panel: bool = False  # if set, it is invalid with another --ld


class StageConfig(BaseModel, frozen=True):
    """A stage's settings and reference keys for one study.

    It is stored in `StudyRecord.stage_configs`, so field names are part of the store format.
    """

    # If set, the config of a stage with an `enabling_flag` is never the default for another study.
    is_study_specific: ClassVar[bool] = False


class PlannedStudy:
    """A read-only view of a study, limited to the stages in a planner's `depends_on`."""

    def __init__(self, record: StudyRecord, dependencies: Collection[StageName]) -> None:
        self._record, self._dependencies = record, dependencies

    @property
    def study_id(self) -> str:
        return self._record.study_id

    @property
    def kind(self) -> Kind:
        return self._record.kind

    @property
    def sha256(self) -> str:
        """The digest of the study's file."""
        return self._record.sha256

    @property
    def key(self) -> str:
        """The result key of the ingested study."""
        return self._record.key

    @property
    def panel_key(self) -> str | None:
        """The result key of the panel that the study is aligned to, if any."""
        return self._record.panel_key

    def is_configured(self, stage: StageName) -> bool:
        """Return whether `stage` was requested for this study, even if it has no results."""
        self._check_dependency(stage)
        return stage in self._record.stage_configs

    def get_config[C: StageConfig](self, stage: StageName, config_type: type[C]) -> C:
        """Return the study's config for `stage`, which must be configured."""
        self._check_dependency(stage)
        return config_type.model_validate(self._record.stage_configs[stage])

    def get_result_keys(self, stage: StageName) -> Mapping[str, str]:
        """Return the study's result keys for `stage`, by chromosome or `WHOLE_GENOME`."""
        self._check_dependency(stage)
        return MappingProxyType(self._record.results.get(stage, {}))

    def get_result_key(self, stage: StageName, chrom: str = WHOLE_GENOME) -> str:
        """Return the study's result key for `stage` on `chrom`, or "" if there is none."""
        return self.get_result_keys(stage).get(chrom, "")

    def _check_dependency(self, stage: StageName) -> None:
        if stage not in self._dependencies:
            raise ValueError(f"The planner reads stage {stage}, which is not in its depends_on.")


@dataclass(frozen=True)
class PlanInputs[C: StageConfig]:
    """Everything that a planner may read."""

    studies: Sequence[PlannedStudy]  # every study of the store, oldest first
    configs: Mapping[str, C]  # by study id, for the studies that have this stage
    results: Results
    requested_paths: Mapping[str, Path]  # by study id, for the studies named in this run
    requested_stages: Collection[StageName]
    # From a panel key and regions, the genotype chunks that a job needs. Imports nothing itself.
    plan_genotype_imports: Callable[[str, Iterable[Record]], DeferredImports]
    # The studies to plan. The others keep their published results, whatever the plan has for them.
    planned_ids: Collection[str]
    published_ids: Collection[str]  # the studies that can keep their published results

    def list_planned_studies(self) -> list[PlannedStudy]:
        """Return the studies to plan, oldest first."""
        return [study for study in self.studies if study.study_id in self.planned_ids]

    def list_configured_studies(self, kind: Kind | None = None) -> list[PlannedStudy]:
        """Return the studies to plan that have this stage, optionally of one `kind`."""
        return [
            study
            for study in self.list_planned_studies()
            if study.study_id in self.configs and kind in (None, study.kind)
        ]


@dataclass(frozen=True)
class Job:
    """A service's work on one study, for one chromosome or the `WHOLE_GENOME`.

    `inputs` and `parameters` are fields of the job's protobuf message. With `study_id` and
    `chrom`, they must determine the result.
    """

    study_id: str
    chrom: str
    inputs: JobInputs
    estimated_seconds: float  # used only for batching
    parameters: Mapping[str, Any] = field(default_factory=dict)  # JSON values
    # Further inputs, which the runner imports only if the job has to run.
    imports: DeferredImports = field(default_factory=dict)
    # If set, it replaces `study_id` and the fields in the key, so that studies share the result.
    shared_identity: object = None

    @property
    def message_fields(self) -> dict[str, Any]:
        return {**self.inputs, **self.parameters}

    def list_input_keys(self) -> list[str]:
        """Return the key of every result that the job reads."""
        keys: list[str] = []
        for value in self.inputs.values():
            keys += [value] if isinstance(value, str) else value
        return [*filter(None, keys), *self.imports]


@dataclass(frozen=True)
class ResolvedResult:
    """A study's result that needs no service call."""

    study_id: str
    chrom: str
    key: str
    build_tables: Callable[[], Tables] | None = None  # None if `key` is already in the store


@dataclass(frozen=True)
class StagePlan:
    """All of a stage's work for the planned studies, whether finished or not."""

    jobs: Sequence[Job] = ()
    resolved_results: Sequence[ResolvedResult] = ()
    config_updates: Mapping[str, StageConfig] = field(default_factory=dict)  # by study id


@dataclass(frozen=True, kw_only=True)
class Stage[C: StageConfig]:
    """The declaration of a stage."""

    name: StageName
    progress_title: str
    rpc: str
    version: int  # increment whenever the same job would produce a different result
    depends_on: tuple[StageName, ...] = ()  # the stages whose results `plan` reads
    config_type: Any  # the class C, or a union of its subclasses
    # Imports the stage's references and returns its config, or None if `enabling_flag` is absent.
    configure: Callable[[InputContext], C | None]
    # A study keeps its stored config until `--without` names this flag.
    enabling_flag: str | None = None
    plan: Callable[[PlanInputs[C]], StagePlan]
    # Returns whether the planned studies, which are new or changed, can change the jobs of others.
    # None declares that a study's jobs depend on no other study.
    affects_other_studies: Callable[[PlanInputs[C]], bool] | None = lambda _: True

    @cached_property
    def config_adapter(self) -> TypeAdapter[C]:
        """The parser of this stage's stored configs."""
        return TypeAdapter(self.config_type)

    def compute_job_key(self, job: Job) -> str:
        """Return the key of `job`'s result."""
        identity = job.shared_identity
        if identity is None:
            identity = (job.study_id, job.message_fields)
        return compute_result_key(self.name, self.version, job.chrom, identity)
