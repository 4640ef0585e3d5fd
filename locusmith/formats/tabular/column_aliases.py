"""Read tables whose column names differ between sources."""

from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa

from locusmith.errors import InputError
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.formats.tabular.reader import TableFile

# Each field's space-separated aliases, in order of priority.
type Aliases = Mapping[str, str]

GENE_ALIASES = (
    "gene_id ensgid ensg ensembl_gene_id ensembl_id targetId targetFromSourceId gene gene_symbol "
    "symbol entrez_gene_symbol gene_name hgnc_symbol target entrez_gene_id entrez_id"
)
SIGNAL_ALIASES = "signal_id locus_id studyLocusId credible_set lead_variant_id lead_variant locus"
CHROM_ALIASES = "chrom chr chromosome"


class AliasedTable:
    """A table whose columns are resolved to canonical field names.

    `fields` maps each field to its aliases. `other_expected_names` are further column names that
    help to identify the header line.
    """

    def __init__(
        self, path: Path, fields: Aliases, other_expected_names: Collection[str] = ()
    ) -> None:
        self._aliases = {field: names.split() for field, names in fields.items()}
        expected = [name for names in self._aliases.values() for name in names]
        self.file = TableFile(path, [*expected, *other_expected_names])
        self._columns_by_normalised_name = {
            normalise_column_name(name): name for name in self.file.names
        }
        self.columns_by_field = {
            field: column
            for field, names in self._aliases.items()
            if (column := next(filter(None, map(self.find_column, names)), None))
        }

    def find_column(self, name: str) -> str | None:
        """Return the header's spelling of `name`, or None if there is no such column."""
        return (
            name
            if name in self.file.names
            else self._columns_by_normalised_name.get(normalise_column_name(name))
        )

    def require_fields(self, *fields: str) -> None:
        """Raise InputError if any of `fields` has no column."""
        for field in fields:
            if field not in self.columns_by_field:
                raise InputError(
                    f"{self.file.path}: expected a column named one of "
                    f"{', '.join(self._aliases[field][:8])}. "
                    f"The header is {' '.join(self.file.names)[:200]!r}"
                )

    def get_types(self, numeric_fields: Collection[str]) -> dict[str, pa.DataType]:
        """Return the type of each resolved column: float for `numeric_fields`, else string."""
        numeric_columns = {self.columns_by_field.get(field) for field in numeric_fields}
        return {
            column: pa.float64() if column in numeric_columns else pa.string()
            for column in self.columns_by_field.values()
        }

    def read(self, numeric_fields: Collection[str] = ()) -> pd.DataFrame:
        """Return the resolved fields, with `numeric_fields` as floats and the others as text."""
        rows = self.file.read(self.get_types(numeric_fields))
        if rows.empty:
            raise InputError(f"{self.file.path}: the table has no rows.")
        return pd.DataFrame(
            {field: rows[column] for field, column in self.columns_by_field.items()}
        )


def encode_categories(
    path: Path, values: pd.Series, codes: Mapping[str, int], description: str
) -> pd.Series:
    """Map `values` to `codes`, ignoring case and punctuation. Missing values stay missing.

    An unknown value raises InputError, which names `path` and the `description` of a valid value.
    """
    categories = values.str.replace(r"[.,]0+$", "", regex=True)
    encoded = categories.map(
        {
            category: codes.get(normalise_column_name(category))
            for category in categories.dropna().unique()
        }
    ).astype(float)
    if (is_unknown := encoded.isna() & values.notna()).any():
        row = values.index[int(is_unknown.argmax())]
        raise InputError(f"{path}: row {row + 1} has {values[row]!r}, which is not {description}.")
    return encoded
