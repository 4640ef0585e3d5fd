"""Settings of locus definition and fine-mapping."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from locusmith.genome.builds import GENOME_WIDE_P
from locusmith.settings.fields import setting


class Method(StrEnum):
    GIBBS = "gibbs"
    SUSIE = "susie"
    SUSIE_INF = "susie-inf"
    COJO = "cojo"
    ABF = "abf"
    PICS = "pics"


@dataclass(frozen=True)
class LocusSettings:
    p_threshold: float = setting(
        GENOME_WIDE_P,
        "P-value threshold for genome-wide significance.",
        minimum=1e-300,
        maximum=1e-3,
    )
    locus_window: int = setting(
        500_000,
        "Base pairs on each side of a significant variant.",
        minimum=1_000,
        maximum=5_000_000,
    )
    max_locus_width: int = setting(
        3_000_000,
        "Maximum locus width in base pairs, or three windows if that is larger.",
        minimum=10_000,
        maximum=20_000_000,
    )


@dataclass(frozen=True)
class FinemapSettings:
    in_sample_ld: bool = setting(
        default=False, help="The panel is the study's sample: disable LD and N corrections."
    )
    max_signals: int | None = setting(
        None,
        "Maximum number of signals per locus. Default: unlimited for gibbs, otherwise 10.",
        minimum=1,
        maximum=100,
    )
    method: Method = setting(
        Method.GIBBS, "Method for full summary statistics. Partial ones use abf or pics."
    )


@dataclass(frozen=True)
class PriorInputs:
    prior_weights: Path | None = setting(
        None, "A table of variants and their relative prior odds of being causal.", metavar="FILE"
    )


GROUPS: dict[type, str] = dict.fromkeys(
    (LocusSettings, FinemapSettings, PriorInputs), "Fine-mapping"
)
