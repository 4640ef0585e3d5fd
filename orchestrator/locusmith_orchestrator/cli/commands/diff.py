"""`diff`."""

import sys
from typing import Annotated

import typer

from locusmith.errors import InputError
from locusmith_orchestrator.cli.flags import StoreArgument

app = typer.Typer()


@app.command("diff")
def print_diff(
    store: StoreArgument,
    later_store: Annotated[
        str | None, typer.Argument(help="Compare with this store, not between runs of one.")
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="RUN", show_default="the second last")
    ] = None,
    after: Annotated[str | None, typer.Option(metavar="RUN", show_default="the last")] = None,
    min_change: Annotated[float, typer.Option(min=0, help="In probability.")] = 0.01,
) -> None:
    """Print the gene scores that changed between two runs, and the inputs that changed."""
    from locusmith.formats.tabular.tsv import write_tsv
    from locusmith.store.diff import diff_gene_scores
    from locusmith.store.reader import Store

    later = Store(later_store or store, after)
    if not (before or later_store):
        earlier_run_ids = later.manifest.runs[: later.manifest.runs.index(later.run_id)]
        if not earlier_run_ids:
            raise InputError(f"{store} has no run before {later.run_id} to compare it with.")
        before = earlier_run_ids[-1]
    write_tsv(diff_gene_scores(Store(store, before), later, min_change), sys.stdout)
