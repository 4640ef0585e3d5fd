"""Settings of the targets table."""

from dataclasses import dataclass
from pathlib import Path

from locusmith.settings.fields import setting


@dataclass(frozen=True)
class TargetSettings:
    gene_annotations: Path | None = setting(
        None, "Your own gene table, such as known drugs, to join to the targets.", metavar="FILE"
    )
    disease: tuple[str, ...] = setting(
        (),
        "A trait or study id to suggest actions for. Studies with cases are diseases already.",
        metavar="TRAIT",
    )


GROUPS: dict[type, str] = {TargetSettings: "Targets"}
