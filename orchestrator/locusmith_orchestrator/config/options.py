"""The option groups of a run: the library's settings and the execution settings."""

from dataclasses import dataclass

from locusmith.settings import coloc, finemap, genes, l2g, reference, study, targets
from locusmith.settings.fields import setting


@dataclass(frozen=True)
class ExecutionSettings:
    out: str | None = setting(
        None, "The store: a directory or s3://bucket/prefix.", metavar="STORE"
    )
    replace: bool = setting(default=False, help="Replace a stored study that has the same id.")
    ray: str | None = setting(
        None,
        "Use Ray, locally or on a cluster. Default: local, for large jobs.",
        metavar="local|ADDRESS",
    )
    services: str | None = setting(
        None, "Call gRPC servers: HOST:PORT, or finemap=HOST:PORT,...", metavar="ADDRESSES"
    )


# Every group of options, with its heading in --help.
GROUPS: dict[type, str] = {ExecutionSettings: "Store and workers"} | {
    group: heading
    for module in (reference, study, finemap, coloc, genes, l2g, targets)
    for group, heading in module.GROUPS.items()
}
