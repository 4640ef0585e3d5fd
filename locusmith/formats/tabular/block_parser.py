"""Parse blocks of delimited text into Arrow arrays.

Arrow parses each block. If it rejects the block, or the block may contain comments, blank rows or
repeated headers, a line-by-line parser skips those lines or reports the invalid one.
"""

import csv
import io
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pacsv

from locusmith.errors import InputError
from locusmith.formats.tabular.blocks import Block
from locusmith.formats.tabular.dialect import WHITESPACE, Dialect, is_blank_or_comment, split_fields
from locusmith.formats.tabular.numbers import MISSING_VALUES, may_underflow

_MISSING_ARRAY = pa.array(MISSING_VALUES)


@dataclass(frozen=True)
class ParsedBlock:
    """The requested columns of consecutive rows."""

    columns: dict[str, pa.Array]
    line_numbers: Sequence[int]  # 1-based, one per row; row numbers for Parquet


def as_array(column: pa.ChunkedArray) -> pa.Array:
    """Return `column` as one array. Unlike `combine_chunks`, this does not copy a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


@dataclass(frozen=True)
class BlockParser:
    """Extracts a fixed set of columns from the blocks of one file."""

    path: Path  # for error messages
    dialect: Dialect
    header_line: str | None  # None if the file has no header
    column_indices: Mapping[str, int]  # by output name
    float_columns: Collection[str]
    p_value_columns: Collection[str]  # those of `float_columns` that must not underflow
    allow_short_rows: bool

    def parse_block(self, block: Block) -> ParsedBlock:
        """Parse `block`, which must start below the header.

        `float_columns` are floats if the fast path succeeds, and otherwise text for the caller to
        convert.
        """
        line_numbers: Sequence[int] = range(block.first_line, block.first_line + block.line_count)
        columns = self._parse_with_arrow(block, self.float_columns)
        if not columns or any(may_underflow(columns[name]).any() for name in self.p_value_columns):
            data_block, line_numbers = self._drop_non_data_lines(block)
            columns = self._parse_with_arrow(data_block, ())
        return ParsedBlock(columns, line_numbers) if columns else self._parse_line_by_line(block)

    def _drop_non_data_lines(self, block: Block) -> tuple[Block, Sequence[int]]:
        """Return `block` without blank rows and repeated headers, and its lines' numbers."""
        lines = pc.split_pattern(pa.array([block.data[:-1]]), b"\n").values
        is_skipped = pc.match_substring_regex(lines, f"^[ {re.escape(self.dialect.separator)}]*$")
        if self.header_line:
            is_skipped = pc.or_(is_skipped, pc.equal(lines, self.header_line.encode()))
        data_indices = np.flatnonzero(~is_skipped.to_numpy(zero_copy_only=False))
        if len(data_indices) < block.line_count:
            data = b"\n".join([*lines.take(data_indices).to_pylist(), b""])
            block = Block(data, block.first_line, len(data_indices))
        return block, (block.first_line + data_indices).tolist()

    def _parse_with_arrow(
        self, block: Block, float_columns: Collection[str]
    ) -> dict[str, pa.Array] | None:
        """Parse `block` on the fast path. Return None unless every line is a valid data row."""
        dialect = self.dialect
        data = _collapse_whitespace(block.data) if dialect.aligned else block.data
        if data.count(b'"', data.rfind(b"\n", 0, -1) + 1) % 2:
            return None  # Arrow closes an open quote at end of input, and keeps the line ending
        column_types = {
            str(index): pa.float64() if name in float_columns else pa.string()
            for name, index in self.column_indices.items()
        }
        try:
            table = pacsv.read_csv(
                pa.py_buffer(data),
                pacsv.ReadOptions(
                    use_threads=False,
                    block_size=len(data) + 1,
                    column_names=list(map(str, range(dialect.width))),
                ),
                pacsv.ParseOptions(delimiter=dialect.separator),
                pacsv.ConvertOptions(
                    column_types=column_types,
                    include_columns=list(column_types),
                    null_values=MISSING_VALUES,
                    strings_can_be_null=True,
                    decimal_point=dialect.decimal or ".",
                ),
            )
        except pa.ArrowInvalid:
            return None
        # Arrow accepts some comments, blank rows and repeated headers as data.
        non_data_prefixes = [b"#"] if b"#" in data else []
        if all(column.null_count for column in table.columns[1:]):
            non_data_prefixes += [dialect.separator.encode(), b'""']
        if self.header_line and not float_columns:
            non_data_prefixes.append(self.header_line.encode())
        if len(table) != block.line_count or any(
            data.startswith(prefix) or b"\n" + prefix in data for prefix in non_data_prefixes
        ):
            return None
        columns = {name: as_array(table[str(index)]) for name, index in self.column_indices.items()}
        if dialect.separator != WHITESPACE and b" " in data:
            if b' "' in data:
                return None
            columns |= {
                name: trim_text(column)
                for name, column in columns.items()
                if column.type == pa.string()
            }
        return columns

    def _parse_line_by_line(self, block: Block) -> ParsedBlock:
        """Parse `block` as text, or raise InputError with the number of the invalid line."""
        rows, line_numbers, width = [], [], len(self.dialect.names)
        header = list(self.dialect.names) if self.header_line else None
        for line_number, fields in self._split_records(block):
            if is_blank_or_comment(fields, width) or fields[:width] == header:
                continue
            if any(fields[width:]) or (len(fields) < width and not self.allow_short_rows):
                raise InputError(
                    f"{self.path}, line {line_number}: {len(fields)} fields, but the table has "
                    f"{width} columns. Line: {' '.join(fields)[:120]!r}"
                )
            rows.append(fields + [""] * (width - len(fields)))
            line_numbers.append(line_number)
        columns = {}
        for name, index in self.column_indices.items():
            column = pa.array([row[index] for row in rows], pa.string())
            row_index = pc.index(pc.match_substring(column, "\ufffd"), value=True).as_py()
            if row_index >= 0:
                raise InputError(
                    f"{self.path}, line {line_numbers[row_index]}: {name} is not UTF-8 text."
                )
            columns[name] = trim_text(column)
        return ParsedBlock(columns, line_numbers)

    def _split_records(self, block: Block) -> list[tuple[int, list[str]]]:
        """Return the line number and fields of each record in `block`."""
        text, separator = block.data.decode(errors="replace"), self.dialect.separator
        if '"' in text and separator != WHITESPACE:
            # A quoted field may span lines. Strict mode stops an unmatched quote from doing so.
            with suppress(csv.Error):
                reader = csv.reader(
                    io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True
                )
                return [
                    (block.first_line + reader.line_num - 1, [field.strip() for field in fields])
                    for fields in reader
                ]
        lines = enumerate(text.split("\n"), block.first_line)
        return [(line_number, split_fields(line, separator)) for line_number, line in lines]


def _collapse_whitespace(data: bytes) -> bytes:
    """Return `data` with one space between fields, and none at the start or end of a line."""
    codes = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    codes = codes[(codes != ord(" ")) | (np.roll(codes, 1) > ord(" "))]
    return codes.tobytes().replace(b" \n", b"\n")


def trim_text(text: pa.Array) -> pa.Array:
    """Trim whitespace from `text`, and replace missing-value markers by null."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, _MISSING_ARRAY), None, text)
