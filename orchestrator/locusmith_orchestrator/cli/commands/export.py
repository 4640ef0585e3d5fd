"""`export`."""

from typing import Annotated, Any

import typer

from locusmith.settings.export import ExportSettings
from locusmith_orchestrator.cli.flags import StoreArgument, add_flags
from locusmith_orchestrator.console import print_messages

app = typer.Typer()


@app.command("export")
@add_flags(ExportSettings)
def export_results(
    store: StoreArgument,
    table: Annotated[
        str | None,
        typer.Argument(help="Such as signals, credible_sets or gene_scores. Default: all."),
    ] = None,
    **options: Any,
) -> None:
    """Print a table as TSV, or write results in another format."""
    from locusmith.steps.exports import api
    from locusmith.store.reader import Store

    exported = api.export(Store(store), table, **options)
    print_messages(*(f"Wrote {path}" for path in exported.paths), *exported.notes)
