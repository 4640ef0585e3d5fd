"""The panel and the annotation that a run takes from its store if it has no --ld or --genes."""

from dataclasses import dataclass, replace

from locusmith.settings.reference import ReferenceInputs, ReferenceSources, Role
from locusmith.store.manifest import Manifest, StudyRecord
from locusmith_orchestrator.config.run_config import RunConfig


@dataclass(frozen=True)
class StoredReferences:
    panel_keys: tuple[str, ...] = ()  # there is a default only if there is exactly one
    genes_key: str | None = None


def find_stored_references(manifest: Manifest, config: RunConfig) -> StoredReferences:
    """Return the references of the run's studies if all are stored, or else of the whole store."""
    study_ids = {study.study_id for study in config.studies}
    named_studies = [study for study in manifest.studies if study.study_id in study_ids]
    studies = named_studies if len(named_studies) == len(study_ids) else manifest.studies
    inputs, excluded_flags = config[ReferenceInputs], config[ReferenceSources].get_excluded_flags()
    # Options such as --population select from the files of --ld.
    has_panel_options = replace(inputs, genes=None, build=None, chain=None) != ReferenceInputs()
    # A panel that was merged from those of cohorts has no source files, and is never a default.
    panel_keys = manifest.references.keys() & {study.panel_key for study in studies}
    genes_keys = map(get_genes_key, reversed([*manifest.studies, *named_studies]))
    return StoredReferences(
        () if has_panel_options or Role.LD in excluded_flags else tuple(sorted(panel_keys)),
        None if Role.GENES in excluded_flags else next(filter(None, genes_keys), None),
    )


def get_genes_key(study: StudyRecord) -> str | None:
    """Return the key of the annotation that `study` was scored with, or else was analysed with."""
    configs = (study.stage_configs.get("l2g", {}), *study.stage_configs.values())
    return next(filter(None, (config.get("genes_key") for config in configs)), None)
