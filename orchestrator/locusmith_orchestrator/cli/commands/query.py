"""`query coding` and `query directions`."""

import sys

import typer

from locusmith_orchestrator.cli.flags import StoreArgument

app = typer.Typer(name="query", help="Query a store's colocalisations.", no_args_is_help=True)


@app.command("coding")
def query_coding(store: StoreArgument) -> None:
    """Print as TSV the one-variant coding sets that colocalise with a QTL of the same gene."""
    from locusmith.formats.tabular.tsv import write_tsv
    from locusmith.steps.coloc_queries import coding_colocalisations
    from locusmith.store.reader import Store

    write_tsv(coding_colocalisations(Store(store)), sys.stdout)


@app.command("directions")
def query_directions(store: StoreArgument) -> None:
    """Print as TSV which tissues agree on each colocalised gene's direction."""
    from locusmith.formats.tabular.tsv import write_tsv
    from locusmith.steps.coloc_queries import tissue_directions
    from locusmith.store.reader import Store

    write_tsv(tissue_directions(Store(store)), sys.stdout)
