"""The span of each gene's representative transcript."""

import pandas as pd


def restrict_to_transcripts(genes: pd.DataFrame, exons: pd.DataFrame) -> pd.DataFrame:
    """Return `genes` with the `start` and `end` of their `exons`; unchanged if a gene has none.

    A GTF's gene row spans every isoform, and a rare long isoform can cover a neighbouring gene.
    """
    spliced = exons[exons["feature"] == "exon"]
    spans = spliced.groupby("gene_id").agg({"start": "min", "end": "max"})
    return genes.assign(
        **{
            name: genes["gene_id"].map(spans[name]).fillna(genes[name]).astype(int)
            for name in ("start", "end")
        }
    )
