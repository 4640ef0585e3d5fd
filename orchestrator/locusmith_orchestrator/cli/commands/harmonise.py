"""`harmonise`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from locusmith.settings import reference, study
from locusmith_orchestrator.cli.flags import add_flags

app = typer.Typer()


@app.command("harmonise")
@add_flags(*reference.GROUPS, *study.GROUPS)
def harmonise_study(
    file: Annotated[Path, typer.Argument(help="Summary statistics, QTLs or top hits.")],
    **options: Any,
) -> None:
    """Print a study as a run would read it, as TSV. With --ld it is aligned to the panel."""
    from locusmith_orchestrator.cli.output.harmonised import print_harmonised_file

    print_harmonised_file(file, options)
