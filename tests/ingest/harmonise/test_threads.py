"""Tests of harmonisation with read-ahead threads. Other tests run single-threaded."""

import gzip

import pandas as pd
import pyarrow as pa
import pytest

from locusmith.errors import InputError
from tests.support.studies import harmonise_test_file, simulate_variants


@pytest.fixture
def study_path(tmp_path):
    """Return the path of a study file that spans several blocks."""
    simulate_variants(3000).to_csv(tmp_path / "study.tsv.gz", sep="\t", index=False)
    return tmp_path / "study.tsv.gz"


def test_harmonise_returns_same_variants_with_threads(study_path, monkeypatch):
    results = []
    for thread_count in (1, 2):
        monkeypatch.setattr(pa, "cpu_count", lambda thread_count=thread_count: thread_count)
        results.append(harmonise_test_file(study_path).variants)
    pd.testing.assert_frame_equal(*results)


def test_parse_error_in_thread_reports_line_number(study_path, monkeypatch):
    monkeypatch.setattr(pa, "cpu_count", lambda: 2)
    study_path.write_bytes(gzip.compress(gzip.decompress(study_path.read_bytes()) + b"1\t5\n"))
    with pytest.raises(InputError, match="line 3002: 2 fields"):
        harmonise_test_file(study_path)
