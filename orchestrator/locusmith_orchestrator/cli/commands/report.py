"""`report`."""

from typing import Annotated

import typer

from locusmith_orchestrator.cli.flags import StoreArgument
from locusmith_orchestrator.console import print_report_location

app = typer.Typer()


@app.command("report")
def write_store_report(
    store: StoreArgument,
    study: Annotated[
        list[str] | None,
        typer.Option(help="Show this GWAS.", metavar="ID", show_default="the newest"),
    ] = None,
    trait: Annotated[
        list[str] | None,
        typer.Option(help="Show this trait, of any GWAS.", metavar="NAME", show_default="all"),
    ] = None,
) -> None:
    """Write STORE/report/index.html, for selected studies or traits of a large store."""
    from locusmith.report.writer import write_report
    from locusmith.store.reader import Store

    print_report_location(write_report(Store(store), studies=study or (), traits=trait or ()))
