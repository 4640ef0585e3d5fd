"""Tests of the table reader."""

import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from locusmith.formats.tabular.reader import TableFile, read_columns


def test_read_columns_parses_numeric_text_in_every_row_group(tmp_path):
    # A categorical column makes Arrow slice the others, which needs pyarrow 24.
    rows = pd.DataFrame({"chrom": pd.Categorical(["1"] * 4), "z": ["1.5", "22", "-", "333"]})
    rows.to_parquet(path := tmp_path / "study.parquet", row_group_size=2)
    actual = read_columns(path, {"chrom": pa.string(), "z": pa.float64()})
    np.testing.assert_array_equal(actual["z"], [1.5, 22, np.nan, 333])


@pytest.mark.parametrize("body", ['1,"A\n2,G\n', '1,A\n2,"G\n'])
def test_read_columns_ends_unmatched_quote_at_line_end(body, tmp_path):
    (path := tmp_path / "table.csv").write_text(f"pos,allele\n{body}")
    actual = read_columns(path, {"pos": pa.int64(), "allele": pa.string()})
    assert actual["allele"].tolist() == ["A", "G"]


def test_iter_batches_stops_threads_when_closed(tmp_path, monkeypatch):
    (path := tmp_path / "table.tsv").write_text("pos\tbeta\n" + "1\t0.5\n" * 100_000)
    monkeypatch.setattr(pa, "cpu_count", lambda: 2)
    initial_threads = set(threading.enumerate())
    batches = TableFile(path).iter_batches({"beta": pa.float64()})
    next(batches)
    assert set(threading.enumerate()) > initial_threads
    batches.close()
    assert set(threading.enumerate()) <= initial_threads
