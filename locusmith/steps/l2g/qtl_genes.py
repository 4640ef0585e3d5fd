"""The genes that QTL studies tested, which distinguishes "no QTL" from "not tested"."""

import pandas as pd

from locusmith.settings.study import Kind
from locusmith.store.schema import FrameSchema

QTL_GENES = FrameSchema("QTL genes", ("kind", "gene_id"))

# Heuristic: imported sets do not list the genes without a QTL. A file with sets for this many of a
# chromosome's genes is taken to be a scan of all of them.
_MIN_SCAN_GENE_COUNT = 20


def list_tested_genes(
    studies: pd.DataFrame,
    loci: pd.DataFrame,
    signals: pd.DataFrame,
    imported_sets: pd.DataFrame,
    genes: pd.DataFrame,
) -> pd.DataFrame:
    """Return QTL_GENES, from the rows of QTL studies in the tables that the parameters name."""
    is_tested = (loci["status"] == "not_significant") | (loci["n_signals"] > 0)
    tested_loci = loci.loc[is_tested & (loci["status"] != "imported"), ["study_id", "gene_id"]]
    set_genes = imported_sets.merge(signals[["signal_id", "gene_id"]])
    counts = set_genes.groupby(["study_id", "kind", "chrom"])["gene_id"].nunique().reset_index()
    scans = counts.loc[counts["gene_id"] >= _MIN_SCAN_GENE_COUNT, ["kind", "chrom"]]
    parts = (
        tested_loci.merge(studies[["study_id", "kind"]]),
        set_genes,
        scans.drop_duplicates().merge(genes[["chrom", "gene_id"]]),
    )
    tested = pd.concat([part[["kind", "gene_id"]] for part in parts]).dropna().drop_duplicates()
    return QTL_GENES.validate(tested[tested["kind"] != Kind.GWAS])
