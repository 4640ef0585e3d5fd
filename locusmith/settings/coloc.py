"""Settings of colocalisation and TWAS."""

from dataclasses import dataclass
from pathlib import Path

from locusmith.settings.fields import setting


@dataclass(frozen=True)
class ColocSettings:
    p1: float = setting(
        1e-4, "Prior that a variant is causal for the GWAS.", minimum=1e-12, maximum=0.1
    )
    p2: float = setting(
        1e-4, "Prior that it is causal for the other trait.", minimum=1e-12, maximum=0.1
    )
    p12: float = setting(1e-5, "Prior that it is causal for both.", minimum=1e-12, maximum=0.1)
    coloc_window: int = setting(
        500_000, "Test signals whose leads are this close, in base pairs.", minimum=0
    )


@dataclass(frozen=True)
class TwasInputs:
    twas: tuple[Path, ...] = setting(
        (),
        "Weights: a PredictDB .db next to its covariances, or FUSION's .pos or .wgt.RDat.",
        metavar="DB",
    )
    twas_exclude_coding: bool = setting(
        default=False, help="Exclude variants in LD with fine-mapped coding variants."
    )


GROUPS: dict[type, str] = {ColocSettings: "Colocalisation", TwasInputs: "TWAS"}
