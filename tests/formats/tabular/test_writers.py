"""Tests of the TSV and xlsx writers."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa

from locusmith.formats.tabular import xlsx
from locusmith.formats.tabular.tsv import write_tsv

FORMULAS = ["=1+1", "+A1", "-A1*2", "@SUM(A1)", ' =CONCAT("x")']
SPECIAL_STRINGS = [
    'say "no"',
    "<b>x</b>",
    "<r>&</r>",
    "<r>",
    "{=1+1}",
    "a\tb\nc",
    "mailto:x",
    "007",
    "é",
]


def format_tsv(table):
    write_tsv(pd.DataFrame(table), text := io.StringIO())
    return text.getvalue()


def test_write_tsv_formats_nulls_and_booleans():
    table = {
        "x": [1 / 3, np.nan, 250_000_001.0, -np.inf],
        "n": pd.array([1, None, 3, 4], "Int64"),
        "ok": pd.array([True, False, None, True], "boolean"),
        "text": pd.Categorical(["-", None, "-1.5e-3", ""]),
    }
    assert format_tsv(table).splitlines() == [
        "x\tn\tok\ttext",
        "0.33333333\t1\ttrue\t-",
        "NA\tNA\tfalse\tNA",
        "250000001\t3\tNA\t-1.5e-3",
        "-inf\t4\ttrue\t",
    ]


def test_write_tsv_keeps_eight_significant_digits():
    rng = np.random.default_rng(0)
    values = np.append(rng.standard_normal(70_000) * 10.0 ** rng.integers(-300, 300, 70_000), 0)
    np.testing.assert_allclose(
        np.loadtxt(format_tsv({"x": values}).splitlines()[1:]), values, 5.1e-8
    )


def test_write_tsv_escapes_formulas_and_separators():
    parsed = pd.read_table(io.StringIO(format_tsv({"=name": FORMULAS + SPECIAL_STRINGS, "n": 1})))
    assert parsed["'=name"].tolist() == [f"'{text}" for text in FORMULAS] + SPECIAL_STRINGS
    assert (parsed["n"] == 1).all()


def test_write_xlsx_stores_text_as_string_cells():
    xlsx.write_xlsx({"t": pa.table({"name": FORMULAS + SPECIAL_STRINGS})}, file := io.BytesIO())
    cells = openpyxl.load_workbook(file)["t"]["A"][1:]
    assert [cell.value for cell in cells] == FORMULAS + SPECIAL_STRINGS
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
