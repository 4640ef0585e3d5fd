"""Read expression matrices: AnnData, 10x Genomics, or a table in either orientation."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from locusmith.array_types import Ints
from locusmith.errors import InputError
from locusmith.formats.tabular.inference import (
    find_numeric_columns,
    is_measurement_column,
    open_table,
    read_first_rows,
)
from locusmith.read_errors import translate_read_errors

type CountGenes = Callable[[pd.Series], int]

_SUMMARY_LABEL = re.compile(
    r"((grand|row|column|sub)[ _-]?)?"
    r"(totals?|sums?|means?|average|avg|median|min(imum)?|max(imum)?|sd|stdev):?",
    re.IGNORECASE,
)
_TOTAL_RELATIVE_TOLERANCE = 0.01  # heuristic: allows for rounding in a row of totals


@dataclass(frozen=True)
class Expression:
    """An expression matrix with its sample metadata and gene names."""

    values: sparse.csr_array  # (samples, genes), in float32
    samples: pd.DataFrame  # indexed by sample name, with any metadata columns
    genes: pd.Series


def read_expression(path: Path, count_genes: CountGenes, label: str | None) -> Expression:
    """Read the expression matrix at `path`.

    `count_genes` returns how many of its argument's values are gene names, and is used to find the
    gene axis. The column named `label` is sample metadata, even if it is numeric.
    """
    if not path.is_dir() and path.suffix.lower() not in (".h5", ".h5ad"):
        return _read_table(path, count_genes, label)
    from scanpy import io

    readers = {".h5ad": io.read_h5ad, ".h5": io.read_10x_h5}
    try:
        with translate_read_errors(path):
            data = (io.read_10x_mtx if path.is_dir() else readers[path.suffix.lower()])(path)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not an AnnData or 10x Genomics matrix: {error}") from None
    # After an analysis, X is often scaled and restricted to the variable genes.
    unfiltered = data if "counts" in data.layers or data.raw is None else data.raw
    values = data.layers.get("counts", unfiltered.X)
    if values is None:
        raise InputError(f"{path}: the file contains no matrix.")
    name_columns = [
        unfiltered.var_names.to_series(),
        *(unfiltered.var[name] for name in unfiltered.var),
    ]
    genes = max(
        (name for name in name_columns if not pd.api.types.is_numeric_dtype(name)), key=count_genes
    )
    return Expression(sparse.csr_array(values, dtype=np.float32), data.obs, genes)


def _read_table(path: Path, count_genes: CountGenes, label: str | None) -> Expression:
    table = open_table(path)
    sample_rows = read_first_rows(table)
    numeric = set(filter(is_measurement_column, find_numeric_columns(sample_rows)))
    # A gene column whose values include a unit is parsed as numeric, so that it raises an error
    # with the line number.
    partly_numeric = (
        name
        for name in sample_rows.columns
        if name not in numeric and sample_rows[name].str.match(r"\W?\d").any()
    )
    numeric |= {name for name in partly_numeric if count_genes(pd.Series([name]))}
    numeric -= {label}
    # The first column may contain row numbers.
    first_column = sample_rows[table.names[0]]
    if first_column.is_unique and first_column.str.isdecimal().all():
        numeric.discard(table.names[0])
    numeric_names = [name for name in table.names if name in numeric]
    if not numeric_names:
        raise InputError(f"{path}: the table has no columns of numbers.")
    text_names = [name for name in table.names if name not in numeric]
    types = dict.fromkeys(text_names, pa.string()) | dict.fromkeys(numeric_names, pa.float64())
    blocks, text_blocks = [], []
    for batch in table.iter_batches(types):
        numbers = batch.select(numeric_names).to_pandas().to_numpy(np.float32)
        blocks.append(sparse.csr_array(numbers))
        text_blocks.append(batch.select(text_names).to_pandas())
    values, labels = sparse.vstack(blocks), pd.concat(text_blocks, ignore_index=True)
    genes = pd.Series(numeric_names)
    row_genes = max((labels[name] for name in text_names), key=count_genes, default=None)
    if row_genes is None:
        samples = labels = pd.DataFrame(index=range(values.shape[0]))
    elif count_genes(genes) > count_genes(row_genes):
        id_column = labels.nunique().idxmax()
        samples = labels.set_index(id_column, drop=id_column != label)
    else:
        values, genes = values.T.tocsr(), row_genes
        samples, labels = pd.DataFrame(index=numeric_names), pd.DataFrame({"sample": numeric_names})
    sample_indices = _find_sample_indices(values, labels)
    return Expression(values[sample_indices], samples.iloc[sample_indices], genes)


def _find_sample_indices(values: sparse.csr_array, labels: pd.DataFrame) -> Ints:
    """Return the row indices of samples, excluding spreadsheet totals and means.

    A row is a summary if its only label is a unique summary label such as "Total". Whatever its
    label, the last row is also excluded if it equals the sum of the others.
    """
    is_summary_label = labels.apply(
        lambda cells: cells.str.fullmatch(_SUMMARY_LABEL) & ~cells.duplicated(keep=False)
    )
    sample_indices = np.flatnonzero(
        ~(is_summary_label.any(axis=1) & (is_summary_label | labels.isna()).all(axis=1))
    )
    if len(sample_indices) > 2:
        last_row, column_sums = (
            values[sample_indices[-1:]].toarray()[0],
            values[sample_indices[:-1]].sum(axis=0),
        )
        if last_row.any() and np.allclose(last_row, column_sums, rtol=_TOTAL_RELATIVE_TOLERANCE):
            return sample_indices[:-1]
    return sample_indices
