"""All stages, by name.

To add a stage, add its `StageName` after those that it depends on, define its `StageConfig`,
its `configure` and `plan` functions and its `Stage`, and list the stage here.
"""

from collections.abc import Iterable
from typing import Any

from locusmith_orchestrator.stages.base import Stage
from locusmith_orchestrator.stages.coloc import COLOC_STAGE
from locusmith_orchestrator.stages.enrichment import ENRICHMENT_STAGE
from locusmith_orchestrator.stages.finemap import FINEMAP_STAGE
from locusmith_orchestrator.stages.genes import GENE_LD_STAGE, GENE_TEST_STAGE, POPS_STAGE
from locusmith_orchestrator.stages.l2g import BIOSAMPLES_STAGE, L2G_STAGE
from locusmith_orchestrator.stages.names import StageName
from locusmith_orchestrator.stages.signal_pops import SIGNAL_POPS_STAGE
from locusmith_orchestrator.stages.targets import TARGETS_STAGE
from locusmith_orchestrator.stages.twas import TWAS_STAGE


def index_stages(stages: Iterable[Stage[Any]]) -> dict[StageName, Stage[Any]]:
    """Return `stages` by name, in execution order; raise ValueError if that breaks a dependency."""
    stages_by_name = {stage.name: stage for stage in stages}
    ordered_stages: dict[StageName, Stage[Any]] = {}
    for name in StageName:
        stage = stages_by_name[name]
        if later_names := set(stage.depends_on) - ordered_stages.keys():
            raise ValueError(f"StageName must list {', '.join(sorted(later_names))} before {name}.")
        ordered_stages[name] = stage
    return ordered_stages


STAGES = index_stages(
    [
        FINEMAP_STAGE,
        COLOC_STAGE,
        TWAS_STAGE,
        GENE_LD_STAGE,
        GENE_TEST_STAGE,
        POPS_STAGE,
        SIGNAL_POPS_STAGE,
        BIOSAMPLES_STAGE,
        L2G_STAGE,
        TARGETS_STAGE,
        ENRICHMENT_STAGE,
    ]
)
