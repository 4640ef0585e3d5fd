"""Serialises data as a script, the only kind of data file that a file: page may load.

assets/data.js is the decoder.
"""

import json
from base64 import b64encode

import numpy as np
import pandas as pd
import pyarrow as pa


def serialise_as_script(name: str, value: object) -> bytes:
    """Return the data file `name`. `value` may nest JSON values, frames, tables and arrays."""
    literal = _format_literal(value)
    return f"receiveData({json.dumps(name)}, ({{table, int32, float32}}) => ({literal}));".encode()


def _format_literal(value: object) -> str:
    """Return `value` as JavaScript. Strings are escaped, but dict keys must be identifiers."""
    if isinstance(value, pd.DataFrame):
        value = pa.Table.from_pandas(value, preserve_index=False, nthreads=1)
    if isinstance(value, pa.Table):
        columns = dict(zip(value.column_names, value.columns, strict=True))
        return f"table({_format_literal(columns)})"
    if isinstance(value, pa.Array | pa.ChunkedArray):
        is_float = pa.types.is_floating(value.type)
        return _format_literal(np.asarray(value)) if is_float else json.dumps(value.to_pylist())
    if isinstance(value, np.ndarray):
        decoder, dtype = ("float32", "<f4") if value.dtype.kind == "f" else ("int32", "<i4")
        return f'{decoder}("{b64encode(value.astype(dtype).tobytes()).decode()}")'
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_format_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_format_literal, value)) + "]"
    return json.dumps(value)
