"""Table declarations reject undeclared columns."""

import pytest

from locusmith.store.schema import FLOAT, TEXT, define_table

TABLE = define_table("example", chrom=TEXT, value=FLOAT)


def test_build_frame_fills_missing_keys_with_null():
    assert TABLE.build_frame([{"chrom": "1"}])["value"].isna().all()


def test_build_frame_rejects_undeclared_key_in_any_row():
    with pytest.raises(KeyError, match="vaule"):
        TABLE.build_frame([{"chrom": "1"}, {"chrom": "2", "vaule": 1.0}])
