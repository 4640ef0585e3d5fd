"""Export the store's tables as TSV, Parquet or an Excel workbook."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from locusmith.formats.tabular.tsv import write_tsv
from locusmith.formats.tabular.xlsx import validate_row_count, write_xlsx
from locusmith.settings.export import ExportSettings, Format
from locusmith.steps.exports.output import ExportResult, open_binary_output, open_text_output
from locusmith.store.query.filters import ALL_ROWS, RowFilter, match_values
from locusmith.store.query.selection import Selection, select_studies, select_traits
from locusmith.store.reader import Store, convert_to_frame
from locusmith.store.schema import Table
from locusmith.store.tables.public import PUBLIC_TABLES, get_public_table


def select_table_rows(store: Store, settings: ExportSettings) -> Selection:
    """Select the rows of `settings.study` and `settings.trait`, on either side of a pair."""
    selections = [
        select(store.scanner, store.manifest.studies, names)
        for select, names in ((select_studies, settings.study), (select_traits, settings.trait))
        if names
    ]

    def build_filter(table: Table) -> RowFilter:
        row_filter = ALL_ROWS
        for select in selections:
            row_filter &= select(table)
        if settings.sets_overlap and "sets_overlap" in table.schema.names:
            row_filter &= match_values("sets_overlap", [True])
        return row_filter

    return build_filter


def write_tables(store: Store, table: str | None, settings: ExportSettings) -> ExportResult:
    """Write `table`, or every non-empty table, as worksheets or as files at `settings.out`."""
    out, tables = settings.out, _stream_tables(store, table, settings)
    if settings.format == Format.XLSX:
        with open_binary_output(out) as file:
            write_xlsx({name: _collect_sheet(name, batches) for name, batches in tables}, file)
        return ExportResult([out] if out else [])
    paths = []
    for name, batches in tables:
        path = out / f"{name}.{settings.format}" if out and (out.is_dir() or not table) else out
        (_write_parquet if settings.format == Format.PARQUET else _write_text)(batches, path)
        paths += [path] if path else []
    return ExportResult(paths)


def _stream_tables(
    store: Store, name: str | None, settings: ExportSettings
) -> Iterator[tuple[str, Iterator[pa.Table]]]:
    select = select_table_rows(store, settings)
    for table in [get_public_table(name)] if name else PUBLIC_TABLES.values():
        batches = store.stream_rows(table, select(table))
        if len(first_batch := next(batches)) or name:
            yield table.name, chain([first_batch], batches)


def _collect_sheet(name: str, batches: Iterator[pa.Table]) -> pa.Table:
    parts = []
    for rows in batches:
        parts.append(rows)
        validate_row_count(name, sum(map(len, parts)))
    return pa.concat_tables(parts)


def _write_parquet(batches: Iterator[pa.Table], path: Path | None) -> None:
    rows = next(batches)
    with (
        open_binary_output(path) as file,
        pq.ParquetWriter(file, rows.schema, compression="zstd") as writer,
    ):
        writer.write_table(rows)
        for rows in batches:
            writer.write_table(rows)


def _write_text(batches: Iterator[pa.Table], path: Path | None) -> None:
    with open_text_output(path) as text:
        for index, rows in enumerate(batches):
            write_tsv(convert_to_frame(rows), text, header=index == 0)
