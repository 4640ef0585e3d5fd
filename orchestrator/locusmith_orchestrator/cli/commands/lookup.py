"""`lookup`."""

from typing import Annotated

import typer

from locusmith.errors import InputError
from locusmith_orchestrator.cli.flags import StoreArgument

app = typer.Typer()


@app.command("lookup")
def look_up_results(
    store: StoreArgument,
    gene: Annotated[str | None, typer.Option(help="A symbol or an Ensembl id.")] = None,
    variant: Annotated[
        str | None, typer.Option(help="An rsID, CHROM:POS or CHROM_POS_ALLELE_ALLELE.")
    ] = None,
    region: Annotated[str | None, typer.Option(help="CHROM:START-END.")] = None,
    study: Annotated[str | None, typer.Option(help="A study's id.")] = None,
    trait: Annotated[
        str | None, typer.Option(help="Only this trait, such as one of a multi-trait file's.")
    ] = None,
    table: Annotated[
        str | None, typer.Option(help="Print this table's rows in full, as TSV.")
    ] = None,
) -> None:
    """Show a store's results for a gene, a variant, a region, a study or a trait."""
    from locusmith_orchestrator.cli.output.lookup import print_lookup

    subjects = {"gene": gene, "variant": variant, "region": region, "study": study}
    queries = [(kind, text) for kind, text in subjects.items() if text is not None]
    if trait is not None and not queries:
        queries, trait = [("trait", trait)], None
    if len(queries) != 1:
        raise InputError("Pass exactly one of --gene, --variant, --region and --study, or --trait.")
    print_lookup(store, *queries[0], table, trait)
