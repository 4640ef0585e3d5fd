"""Parse the statistics in a GWAS-VCF's sample column (Lyon et al. 2021)."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.errors import InputError
from locusmith.formats.tabular.numbers import InvalidValueError, parse_floats

_FIELDS_BY_KEY = {
    "ES": "beta",
    "SE": "se",
    "LP": "neg_log10_p",
    "AF": "eaf",
    "SS": "n",  # NS since version 1.2
    "NS": "n",
    "NE": "n_eff",
    "EZ": "z",
    "NC": "cases",
}


def unpack_sample(formats: pa.Array, sample: pa.Array, path: Path) -> dict[str, pa.Array]:
    """Split `sample` into statistics, by each row's FORMAT keys in `formats`.

    Multiallelic rows become null. `path` is for error messages.
    """
    values = pc.split_pattern(sample.fill_null(""), ":")
    starts, lengths = values.offsets.to_numpy()[:-1], values.value_lengths().to_numpy()
    is_biallelic = ~pc.match_substring(sample, ",").fill_null(fill_value=True).to_numpy(
        zero_copy_only=False
    )
    columns = {field: np.full(len(sample), np.nan) for field in _FIELDS_BY_KEY.values()}
    encoded_formats = formats.fill_null("").dictionary_encode()
    for format_index, keys in enumerate(encoded_formats.dictionary.to_pylist()):
        if "GT" in keys.split(":"):
            raise InputError(
                f"{path}: the file contains genotypes, not the statistics of a GWAS-VCF."
            )
        has_format = is_biallelic & (encoded_formats.indices.to_numpy() == format_index)
        for key_index, key in enumerate(keys.split(":")):
            if key not in _FIELDS_BY_KEY:
                continue
            row_indices = np.flatnonzero(has_format & (lengths > key_index))
            text = values.values.take(starts[row_indices] + key_index)
            try:
                floats = parse_floats(pc.if_else(pc.equal(text, "."), None, text), ".")
            except InvalidValueError as error:
                raise InputError(
                    f"{path}: {key} in {sample[row_indices[error.row_index]]} {error}."
                ) from None
            columns[_FIELDS_BY_KEY[key]][row_indices] = floats
    columns["controls"] = columns["n"] - columns["cases"]
    return {field: pa.array(column, from_pandas=True) for field, column in columns.items()}
