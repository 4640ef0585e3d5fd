"""Read typed columns from an input table: delimited text in any dialect, or Parquet."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from locusmith.errors import InputError
from locusmith.formats.tabular.block_parser import BlockParser, ParsedBlock, trim_text
from locusmith.formats.tabular.blocks import (
    MAX_LINE_BYTES,
    PARQUET_MAGIC,
    Block,
    read_blocks,
    read_magic_bytes,
)
from locusmith.formats.tabular.dialect import (
    Dialect,
    detect_dialect,
    is_blank_or_comment,
    normalise_column_name,
    split_fields,
)
from locusmith.formats.tabular.numbers import InvalidValueError, parse_floats, parse_neg_log10_p
from locusmith.read_errors import translate_read_errors
from locusmith.threads import prefetch_items

type ColumnTypes = Mapping[str, pa.DataType]

MAX_COLUMNS = 200_000
MAX_HEAD_LINES = 20_000
_MAX_HEAD_BYTES = 8 * MAX_LINE_BYTES
# Dialect detection samples _SAMPLE_ROWS rows, or fewer if they exceed _SAMPLE_BYTES.
_SAMPLE_ROWS = 200
_MIN_SAMPLE_ROWS = 6
_MAX_SAMPLE_COLUMNS = 1000
_SAMPLE_BYTES = MAX_LINE_BYTES // 4


def read_header(path: Path, expected: Collection[str] = ()) -> tuple[list[str], str]:
    """Return the column names and the separator of `path`. See `TableFile` for `expected`."""
    table = TableFile(path, expected)
    return table.names, table.dialect.separator


def read_columns(path: Path, types: ColumnTypes) -> pd.DataFrame:
    """Return the columns of `path` that `types` names, converted to those types."""
    return TableFile(path, types).read(types)


class TableFile:
    """A table file with its detected header and dialect.

    `expected` lists column names that distinguish the header from a title line. `names` names the
    leading columns of a file without a header. `short_rows` allows rows to omit trailing fields.
    """

    def __init__(
        self,
        path: Path,
        expected: Collection[str] = (),
        *,
        names: Sequence[str] = (),
        short_rows: bool = False,
    ) -> None:
        self.path, self._allow_short_rows, self._has_header = path, short_rows, not names
        self._is_parquet = read_magic_bytes(path).startswith(PARQUET_MAGIC)
        if self._is_parquet:
            with translate_read_errors(path):
                head, schema_names = [], tuple(pq.read_schema(path).names)
            self.dialect = Dialect(
                schema_names, "", 0, len(schema_names), aligned=False, decimal="."
            )
        else:
            head = _read_head_lines(path)
            try:
                self.dialect = detect_dialect(head, () if names else expected, has_header=not names)
            except ValueError as error:
                raise InputError(f"{path}, {error}") from None
        if self.dialect.width > MAX_COLUMNS:
            raise InputError(f"{path}: the table exceeds the limit of {MAX_COLUMNS:,} columns.")
        self.preamble = head[: self.dialect.first_row]  # the lines before the first data row
        self.names = list(names[: self.dialect.width] or self.dialect.names)
        self._sample_lines = head[self.dialect.first_row :]

    def read_sample(self) -> dict[str, pa.Array]:
        """Return the first rows as text, by column name. Invalid rows are skipped, not reported."""
        names = self.names[:_MAX_SAMPLE_COLUMNS]
        if self._is_parquet:
            with translate_read_errors(self.path), pq.ParquetFile(self.path) as file:
                batch = next(file.iter_batches(_SAMPLE_ROWS, columns=names), None)
            rows = [
                ["" if row[name] is None else str(row[name]) for name in names]
                for row in (batch.to_pylist() if batch else [])
            ]
        else:
            rows = [
                fields
                for fields in (
                    split_fields(line, self.dialect.separator) for line in self._sample_lines
                )
                if len(fields) >= len(self.names)
                and not is_blank_or_comment(fields, len(self.names))
                and fields[: len(names)] != names
            ]
        return {
            name: trim_text(pa.array([row[index] for row in rows], pa.string()))
            for index, name in enumerate(names)
        }

    def read(self, types: ColumnTypes) -> pd.DataFrame:
        """Return the columns in `types`, under those names. Case and punctuation need not match."""
        batches = [pa.schema(types).empty_table(), *self.iter_batches(types)]
        return pa.concat_tables(batches).to_pandas()

    def iter_batches(
        self, types: ColumnTypes, neg_log10: Collection[str] = ()
    ) -> Iterator[pa.Table]:
        """Yield the columns in `types`, a few megabytes at a time.

        Columns named in `neg_log10` contain p-values, and are converted to -log10 p.
        """
        column_indices = self._resolve_column_indices(types)
        if self._is_parquet:
            blocks = self._iter_parquet_blocks(column_indices)
        else:
            blocks = self._iter_text_blocks(column_indices, types, neg_log10)
        for block in prefetch_items(blocks):
            converted = {}
            for name, data_type in types.items():
                column = block.columns[name]
                try:
                    converted[name] = self._convert_column(column, data_type, name in neg_log10)
                except InvalidValueError as error:
                    value = str(column[error.row_index])[:60]
                    unit = "row" if self._is_parquet else "line"
                    raise InputError(
                        f"{self.path}, {unit} {block.line_numbers[error.row_index]}: "
                        f"{value!r} in column {name} {error}."
                    ) from None
            yield pa.table(converted)

    def _resolve_column_indices(self, requested_names: Collection[str]) -> dict[str, int]:
        """Return each name's column index, preferring an exact match to a normalised one."""
        by_exact_name: dict[str, list[int]] = {}
        by_normalised_name: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            by_exact_name.setdefault(name, []).append(index)
            by_normalised_name.setdefault(normalise_column_name(name), []).append(index)
        column_indices = {}
        for name in requested_names:
            matches = by_exact_name.get(name) or by_normalised_name.get(
                normalise_column_name(name), []
            )
            if len(matches) != 1:
                raise InputError(
                    f"{self.path}: the table has {len(matches) or 'no'} columns named {name}. "
                    f"The header is {' '.join(self.names)[:200]!r}"
                )
            column_indices[name] = matches[0]
        return column_indices

    def _iter_parquet_blocks(self, column_indices: Mapping[str, int]) -> Iterator[ParsedBlock]:
        file_names = {name: self.names[index] for name, index in column_indices.items()}
        with (
            translate_read_errors(self.path),
            pq.ParquetFile(self.path, page_checksum_verification=True) as file,
        ):
            first_row = 1
            for batch in file.iter_batches(columns=[*set(file_names.values())], use_threads=False):
                columns = {name: batch[file_name] for name, file_name in file_names.items()}
                yield ParsedBlock(columns, range(first_row, first_row + len(batch)))
                first_row += len(batch)

    def _iter_text_blocks(
        self, column_indices: Mapping[str, int], types: ColumnTypes, p_columns: Collection[str]
    ) -> Iterator[ParsedBlock]:
        float_columns = {name for name in types if _is_numeric(types[name])}
        parser = BlockParser(
            self.path,
            self.dialect,
            header_line=self.preamble[-1] if self._has_header else None,
            column_indices=column_indices,
            float_columns=float_columns,
            p_value_columns=float_columns.intersection(p_columns),
            allow_short_rows=self._allow_short_rows,
        )
        for block in prefetch_items(read_blocks(self.path)):
            skip_count = self.dialect.first_row + 1 - block.first_line
            if skip_count >= block.line_count:
                continue
            if skip_count > 0:
                data = block.data.split(b"\n", skip_count)[-1]
                block = Block(data, block.first_line + skip_count, block.line_count - skip_count)
            yield parser.parse_block(block)

    def _convert_column(
        self, column: pa.Array, data_type: pa.DataType, is_p_value: bool
    ) -> pa.Array:
        if pa.types.is_nested(column.type):  # Arrow cannot cast Parquet's lists and structs
            column = pa.array(map(str, column.to_pylist()), pa.string())
        with translate_read_errors(self.path):
            if is_p_value:
                return pa.array(parse_neg_log10_p(column, self.dialect.decimal))
            if column.type == data_type:
                return column
            if not _is_numeric(data_type):
                return column.cast(data_type)
            if not _is_numeric(column.type):
                values = parse_floats(column.cast(pa.string()), self.dialect.decimal)
            else:
                values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            if pa.types.is_integer(data_type):
                is_invalid = np.isinf(values) | (values > np.floor(values))
                if is_invalid.any():
                    raise InvalidValueError(int(is_invalid.argmax()), "is not an integer")
            return pa.array(values, from_pandas=True).cast(data_type)


def _read_head_lines(path: Path) -> list[str]:
    """Return the preamble and header of `path`, and a sample of its data rows."""
    lines: list[str] = []
    row_count = byte_count = 0
    with closing(read_blocks(path)) as blocks:
        for block in blocks:
            for line in block.data.split(b"\n", MAX_HEAD_LINES)[:-1]:
                lines.append(line.decode(errors="replace"))
                row_count += bool(line.strip()) and not line.startswith(b"#")
                byte_count += len(line)
                if (
                    row_count == _SAMPLE_ROWS
                    or (row_count >= _MIN_SAMPLE_ROWS and byte_count > _SAMPLE_BYTES)
                    or len(lines) == MAX_HEAD_LINES
                    or byte_count > _MAX_HEAD_BYTES
                ):
                    return lines
    return lines


def _is_numeric(data_type: pa.DataType) -> bool:
    return pa.types.is_floating(data_type) or pa.types.is_integer(data_type)
