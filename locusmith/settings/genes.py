"""Settings of the gene test, PoPS and expression features."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from locusmith.settings.fields import setting


@dataclass(frozen=True)
class GeneTestSettings:
    upstream: int = setting(
        0, "Extend each gene's test window upstream, in base pairs.", minimum=0, maximum=1_000_000
    )
    downstream: int = setting(
        0, "Extend each gene's test window downstream, in base pairs.", minimum=0, maximum=1_000_000
    )


@dataclass(frozen=True)
class PopsInputs:
    features: tuple[Path, ...] = setting(
        (),
        "Gene features: gene sets (GMT), interactions, a table, or PoPS's munged prefix.",
        metavar="PATH",
    )
    control_features: Path | None = setting(
        None, "Names of control features, besides those ending in .control.", metavar="FILE"
    )
    pops_scores: Path | None = setting(
        None, "Precomputed PoPS scores, such as a .preds file.", metavar="FILE"
    )
    gene_ids: Path | None = setting(
        None, "Table of alternative gene ids, such as Entrez ids or probes.", metavar="FILE"
    )


class PopsFit(StrEnum):
    LOCO = "loco"
    V02 = "v0.2"


@dataclass(frozen=True)
class PopsSettings:
    pops_fit: PopsFit = setting(
        PopsFit.LOCO, "Leave each chromosome out of its own fit, or fit once as pops.py 0.2 does."
    )
    pops_p: float = setting(
        0.05, "Features with a marginal p below this enter the fit.", minimum=1e-300, maximum=1
    )
    pops_penalty: float | None = setting(
        None, "The ridge penalty. Default: chosen by cross-validation.", minimum=0.01, maximum=1e10
    )


@dataclass(frozen=True)
class ExpressionSettings:
    variable_genes: int = setting(
        2000, "Number of highly variable genes used for the components.", minimum=50, maximum=30_000
    )
    components: int = setting(
        30, "Number of principal components, and of independent components.", minimum=2, maximum=500
    )
    resolution: float = setting(
        0.8,
        "Clustering resolution: higher values produce more clusters.",
        minimum=0.01,
        maximum=100,
    )


GROUPS: dict[type, str] = {GeneTestSettings: "Gene tests", PopsInputs: "PoPS", PopsSettings: "PoPS"}
