"""Read-through genes: transcripts that run across neighbouring genes, listed as one more gene."""

import numpy as np
import pandas as pd


def drop_read_through_genes(genes: pd.DataFrame) -> pd.DataFrame:
    """Return `genes` without read-through genes, using no tags since many annotations have none.

    A read-through gene is named after a gene that it overlaps on its strand, as INS-IGF2 is, or has
    no symbol and overlaps, on its strand, a gene that has one.
    """
    is_unnamed = (genes["symbol"] == genes["gene_id"]).to_numpy()
    if is_unnamed.all():
        return genes
    candidates = np.flatnonzero(is_unnamed | genes["symbol"].str.contains("-", regex=False))
    symbol = genes["symbol"].to_numpy()
    start, end = (genes[name].to_numpy(np.int64) for name in ("start", "end"))
    strand = pd.factorize(genes["chrom"].astype("str") + genes["strand"])[0]
    is_retained = np.ones(len(genes), bool)
    for index in candidates:
        overlapping = (strand == strand[index]) & (start <= end[index]) & (end >= start[index])
        overlapping_symbols = set(symbol[overlapping & ~is_unnamed])
        is_retained[index] = (
            not overlapping_symbols
            if is_unnamed[index]
            else overlapping_symbols.isdisjoint(symbol[index].split("-"))
        )
    return genes[is_retained]
