"""The tables that users can read and export. All other tables are internal to the pipeline."""

from locusmith.errors import InputError
from locusmith.store.schema import Table
from locusmith.store.tables import coloc, enrichments, finemap, genes, l2g, study, targets, twas

PUBLIC_TABLES = {
    table.name: table
    for table in (
        *study.PUBLIC,
        *finemap.PUBLIC,
        *coloc.PUBLIC,
        *twas.PUBLIC,
        *genes.PUBLIC,
        *l2g.PUBLIC,
        *targets.PUBLIC,
        *enrichments.PUBLIC,
    )
}


def get_public_table(name: str) -> Table:
    """Return the declaration of the public table `name`, or raise InputError."""
    if name not in PUBLIC_TABLES:
        raise InputError(f"There is no table {name!r}: expected one of {', '.join(PUBLIC_TABLES)}.")
    return PUBLIC_TABLES[name]
