"""`pops`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from locusmith.genome.builds import Build
from locusmith.settings.genes import PopsInputs, PopsSettings
from locusmith_orchestrator.cli.flags import add_flags
from locusmith_orchestrator.config.options import ExecutionSettings

app = typer.Typer()


@app.command("pops")
@add_flags(ExecutionSettings, PopsInputs, PopsSettings)
def fit_pops(
    magma: Annotated[
        Path, typer.Option(help="MAGMA's .genes.out and .genes.raw.", metavar="PREFIX")
    ],
    genes: Annotated[Path, typer.Option(help="Gene annotation.", metavar="GTF")],
    build: Annotated[
        Build | None, typer.Option(help="The annotation's build.", case_sensitive=False)
    ] = None,
    study_id: Annotated[str | None, typer.Option(help="Default: the prefix's name.")] = None,
    trait: Annotated[str | None, typer.Option(help="The trait's name.")] = None,
    **options: Any,
) -> None:
    """Score genes by PoPS, from MAGMA's gene tests."""
    from locusmith.formats.genes.magma import get_magma_prefix
    from locusmith_orchestrator.api import run_pops
    from locusmith_orchestrator.cli.output.pops import print_pops

    study_id = study_id or get_magma_prefix(magma).name
    store = run_pops(magma, study_id, genes=genes, build=build, trait=trait, **options)
    print_pops(store, study_id)
