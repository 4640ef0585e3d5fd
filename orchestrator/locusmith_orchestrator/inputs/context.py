"""What the import of an input file needs."""

from dataclasses import dataclass
from pathlib import Path

from locusmith.errors import InputError
from locusmith.store.transaction import StoreTransaction
from locusmith_orchestrator.config.options import ExecutionSettings
from locusmith_orchestrator.config.run_config import RunConfig
from locusmith_orchestrator.inputs.references import References


@dataclass(frozen=True, kw_only=True)
class InputContext:
    """A run's options, and the store that its inputs are imported into."""

    config: RunConfig
    transaction: StoreTransaction
    references: References

    def validate_study_id(self, study_id: str, path: Path, sha256: str) -> None:
        """Raise InputError if `study_id` is stored with another `sha256`, without --replace."""
        is_conflicting = any(
            study.study_id == study_id and study.sha256 != sha256
            for study in self.transaction.manifest.studies
        )
        if is_conflicting and not self.config[ExecutionSettings].replace:
            raise InputError(
                f"{path}: the store has a study {study_id} with different content. "
                "Pass --replace to replace it, or --study-id to keep both."
            )
