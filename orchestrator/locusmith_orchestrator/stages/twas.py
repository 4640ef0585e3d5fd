"""The TWAS stage: one job per GWAS, since significance and the overlap check are genome-wide."""

from collections import defaultdict

from locusmith.errors import InputError
from locusmith.formats.annotation.twas_weights import is_predictdb
from locusmith.settings.coloc import TwasInputs
from locusmith.settings.study import Kind
from locusmith.store.packs import Record
from locusmith.store.tables.study import SLICES
from locusmith_orchestrator.inputs.context import InputContext
from locusmith_orchestrator.inputs.references import PANEL_ROW_COLUMNS, DeferredImports
from locusmith_orchestrator.inputs.twas import import_twas_weights
from locusmith_orchestrator.stages.base import (
    WHOLE_GENOME,
    Job,
    PlanInputs,
    PlannedStudy,
    Stage,
    StageConfig,
    StagePlan,
)
from locusmith_orchestrator.stages.names import StageName

# Heuristic cost estimates, used only for batching.
_SECONDS_PER_FILE = 0.5
_SECONDS_PER_VARIANT = 3e-7


class TwasConfig(StageConfig, frozen=True):
    weights_keys: list[str]
    genes_key: str  # empty unless --twas-exclude-coding is set
    needs_panel: bool


def configure_twas(context: InputContext) -> TwasConfig | None:
    """Import the weights and return the stage's config, or None without --twas."""
    options = context.config[TwasInputs]
    if not options.twas:
        if options.twas_exclude_coding:
            raise InputError("--twas-exclude-coding needs weights. Pass them as --twas.")
        return None
    weights_keys = import_twas_weights(context)
    needs_panel = options.twas_exclude_coding or not all(map(is_predictdb, options.twas))
    if needs_panel and not context.references.has_panel:
        raise InputError("--ld is needed for FUSION's weights and for --twas-exclude-coding.")
    genes_key = context.references.genes_key if options.twas_exclude_coding else ""
    return TwasConfig(weights_keys=weights_keys, genes_key=genes_key, needs_panel=needs_panel)


def plan_twas(inputs: PlanInputs[TwasConfig]) -> StagePlan:
    """Plan one genome-wide job for each GWAS."""
    studies = inputs.list_configured_studies(Kind.GWAS)
    keys, columns = [study.key for study in studies], ["n_variants", *PANEL_ROW_COLUMNS]
    slices_by_key = defaultdict[str, list[Record]](list)
    for (key, _), slices in inputs.results.read_records(SLICES, keys, columns).items():
        slices_by_key[key] += slices
    return StagePlan([_build_job(inputs, study, slices_by_key[study.key]) for study in studies])


def _build_job(inputs: PlanInputs[TwasConfig], study: PlannedStudy, slices: list[Record]) -> Job:
    config = inputs.configs[study.study_id]
    job_inputs: dict[str, str | list[str]] = {
        "study_key": study.key,
        "weights_keys": config.weights_keys,
    }
    imports: DeferredImports = {}
    if config.needs_panel and study.panel_key:
        job_inputs["panel_key"] = study.panel_key
        imports = inputs.plan_genotype_imports(study.panel_key, slices)
        if config.genes_key:
            job_inputs["genes_key"] = config.genes_key
            job_inputs["finemap_keys"] = sorted(study.get_result_keys(StageName.FINEMAP).values())
    seconds = len(config.weights_keys) * _SECONDS_PER_FILE
    seconds += sum(chrom_slice["n_variants"] for chrom_slice in slices) * _SECONDS_PER_VARIANT
    return Job(study.study_id, WHOLE_GENOME, job_inputs, seconds, imports=imports)


TWAS_STAGE = Stage(
    name=StageName.TWAS,
    progress_title="TWAS",
    rpc="TwasBatch",
    version=3,
    depends_on=(StageName.FINEMAP,),
    config_type=TwasConfig,
    configure=configure_twas,
    enabling_flag="--twas",
    plan=plan_twas,
    affects_other_studies=None,
)
