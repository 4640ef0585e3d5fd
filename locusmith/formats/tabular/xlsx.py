"""Write tables as an Excel workbook, in which text is never a formula or a link."""

import math
from collections.abc import Mapping
from typing import Any, BinaryIO

import pyarrow as pa
from xlsxwriter import Workbook

from locusmith.errors import InputError

# Excel's limits. MAX_ROWS excludes the header.
MAX_ROWS = 1_048_575
_MAX_CELL_CHARACTERS = 32_767
_TEXT_COLUMN_WIDTH = 22
_NUMBER_COLUMN_WIDTH = 11


def validate_row_count(name: str, row_count: int) -> None:
    """Raise InputError if the first `row_count` rows of table `name` do not fit in a worksheet."""
    if row_count > MAX_ROWS:
        raise InputError(
            f"{name} has {row_count:,} rows or more, but the worksheet limit is {MAX_ROWS:,}. "
            "Select rows with --study or --trait, or pass another --format."
        )


def write_xlsx(sheets: Mapping[str, pa.Table], output: BinaryIO) -> None:
    """Write a worksheet to `output` for each entry of `sheets`. Nulls become empty cells."""
    for name, rows in sheets.items():
        validate_row_count(name, len(rows))
    with Workbook(output, {"constant_memory": True, "use_zip64": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(rows), rows.num_columns - 1)
            for column_index, field in enumerate(rows.schema):
                min_width = (
                    _TEXT_COLUMN_WIDTH if field.type == pa.string() else _NUMBER_COLUMN_WIDTH
                )
                width = max(min_width, len(field.name) + 3)
                sheet.set_column(column_index, column_index, width)
                sheet.write_string(0, column_index, field.name, bold)
            records = (
                record
                for batch in rows.to_batches(10_000)
                for record in zip(*batch.to_pydict().values(), strict=True)
            )
            for row_index, record in enumerate(records, 1):
                for column_index, value in enumerate(record):
                    if value is not None:
                        _write_cell(sheet, row_index, column_index, value)


def _write_cell(sheet: Any, row_index: int, column_index: int, value: str | float) -> None:
    if isinstance(value, bool):
        sheet.write_boolean(row_index, column_index, value)
    elif not isinstance(value, str) and math.isfinite(value):
        sheet.write_number(row_index, column_index, value)
    elif len(text := str(value)) > _MAX_CELL_CHARACTERS:
        raise InputError(f"{text[:40]}... is too long for a cell. Pass another --format.")
    elif text.startswith("<r>"):
        # XlsxWriter would interpret this as rich-text markup and write it unescaped.
        sheet.write_rich_string(row_index, column_index, text[0], text[1], text[2:])
    else:
        sheet.write_string(row_index, column_index, text)
