"""A corrupt shard never yields wrong rows."""

import numpy as np
import pandas as pd
import pyarrow as pa

from locusmith.errors import CorruptionError
from locusmith.store.backends.factory import open_object_store
from locusmith.store.packs import Results, write_pack
from locusmith.store.schema import define_table

TABLE = define_table("example", chrom=pa.string(), pos=pa.int32(), z=pa.float64())
KEY = "a" * 24


def test_bit_flip_is_detected_or_leaves_rows_unchanged(tmp_path):
    object_store = open_object_store(str(tmp_path))
    rows = pd.DataFrame({"chrom": ["1"] * 30 + ["2"] * 20, "pos": range(50), "z": np.arange(50.0)})
    pack = write_pack(object_store, {KEY: {TABLE: rows}})
    results, path = Results(object_store, [pack]), tmp_path / pack.shards[TABLE.name]
    original, expected, detected_count = path.read_bytes(), results.read_arrow(TABLE, [KEY]), 0
    for bit in range(0, 8 * len(original), 3):
        corrupted = bytearray(original)
        corrupted[bit // 8] ^= 1 << bit % 8
        path.write_bytes(corrupted)
        try:
            assert results.read_arrow(TABLE, [KEY]).equals(expected)
        except CorruptionError:
            detected_count += 1
    assert detected_count > 2 * len(original)
