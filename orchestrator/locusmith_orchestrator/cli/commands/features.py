"""`features build`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from locusmith.errors import InputError
from locusmith.settings.genes import ExpressionSettings
from locusmith_orchestrator.cli.flags import add_flags, parse_settings
from locusmith_orchestrator.console import print_messages

app = typer.Typer(name="features", help="Build gene features for PoPS.", no_args_is_help=True)


@app.command("build")
@add_flags(ExpressionSettings)
def build_feature_table(
    matrix: Annotated[
        Path, typer.Argument(help="Expression: a table, an .h5ad, or a 10x directory or .h5.")
    ],
    genes: Annotated[Path, typer.Option(help="Gene annotation.", metavar="GTF")],
    out: Annotated[Path, typer.Option(help="The table to write, for --features.", metavar="TSV")],
    clusters: Annotated[
        str | None,
        typer.Option(help="Each sample's cell type or tissue.", metavar="COLUMN|FILE"),
    ] = None,
    gene_ids: Annotated[
        Path | None, typer.Option(help="A table of gene aliases.", metavar="FILE")
    ] = None,
    **options: Any,
) -> None:
    """Derive PoPS's features from a bulk or single-cell expression matrix."""
    if not (find_spec("scanpy") and find_spec("igraph")):
        raise InputError("This needs scanpy and igraph: pip install 'locusmith[single-cell]'")
    from locusmith.formats.annotation.gtf import read_annotation
    from locusmith.ingest.features.derive import build_features
    from locusmith.ingest.features.sources import get_source_name
    from locusmith.reference.gene_ids import read_aliases

    settings = parse_settings(ExpressionSettings, options)
    if out.resolve() in [
        Path(path).resolve() for path in (matrix, genes, clusters, gene_ids) if path
    ]:
        raise InputError(f"{out} is one of the inputs. Pass a different --out.")
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out {out} must be a file in an existing directory.")
    annotation = read_annotation(genes).genes
    aliases = read_aliases(gene_ids, annotation) if gene_ids else None
    table, description = build_features(
        matrix, get_source_name([out]), annotation, aliases, clusters, settings
    )
    try:
        table.to_csv(out, sep="\t", index=False, na_rep="NA", float_format="%.5g")
    except OSError as error:
        raise InputError(f"{out}: cannot be written: {error.strerror}.") from None
    print_messages(f"{matrix.name}: {description}.")
    print_messages(f"Wrote {table.shape[1] - 2:,} features and a control to {out}.")
