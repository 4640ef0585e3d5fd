"""Builds a study's genome-wide data: its plots, significant variants and gene-level results."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.array_types import Floats
from locusmith.genome.builds import CHROMOSOMES, GENOME_WIDE_P
from locusmith.genome.variants import format_variant_ids, unpack_chromosomes, unpack_positions
from locusmith.methods.pvalues import abs_z_from_neg_log10_p, neg_log10_p_from_z
from locusmith.report.data.downsampling import downsample_points
from locusmith.report.data.joining import left_join
from locusmith.report.data.tables import ReportTables
from locusmith.store.manifest import StudyRecord
from locusmith.store.tables.finemap import SIGNALS
from locusmith.store.tables.genes import GENE_TESTS, POPS
from locusmith.store.tables.study import VARIANTS
from locusmith.store.tables.twas import TWAS

_MANHATTAN_BIN_COUNT = 700  # across the genome
_MAX_QQ_POINTS = 1_500


def build_association_data(tables: ReportTables, study: StudyRecord) -> dict[str, object]:
    """Return the downsampled points of the Manhattan and QQ plots of `study`."""
    variants = tables.store.results.read_arrow(VARIANTS, [study.key], columns=["variant_key", "z"])
    keys, abs_z = variants["variant_key"].to_numpy(), np.abs(variants["z"].to_numpy())
    boundaries = np.flatnonzero(np.diff(unpack_chromosomes(keys))) + 1
    blocks = zip(np.split(keys, boundaries), np.split(abs_z, boundaries), strict=True)
    sorted_blocks = sorted((block for block in blocks if len(block[0])), key=lambda b: b[0][0])
    total_bp = sum(int(np.ptp(unpack_positions(chrom_keys))) for chrom_keys, _ in sorted_blocks)
    chromosomes = []
    for chrom_keys, chrom_abs_z in sorted_blocks:
        pos = unpack_positions(chrom_keys)
        indices = downsample_points(pos, chrom_abs_z, total_bp // _MANHATTAN_BIN_COUNT + 1)
        chromosomes.append(
            {
                "chrom": CHROMOSOMES[unpack_chromosomes(chrom_keys[:1])[0] - 1],
                "pos": pos[indices],
                "negLog10P": neg_log10_p_from_z(chrom_abs_z[indices]),
            }
        )
    quantiles = _compute_quantiles(abs_z) if len(abs_z) else None
    return {"chromosomes": chromosomes, "quantiles": quantiles}


def _compute_quantiles(abs_z: Floats) -> dict[str, object]:
    """Return -log10 p at geometrically spaced ranks, which include all of the smallest p."""
    ranks = np.unique(np.geomspace(1, len(abs_z), _MAX_QQ_POINTS).round().astype(int))
    return {
        "expected": -np.log10((ranks - 0.5) / len(abs_z)),
        "observed": neg_log10_p_from_z(np.sort(abs_z)[-ranks]),
    }


def build_hits(tables: ReportTables, study: StudyRecord) -> pd.DataFrame:
    """Return the genome-wide significant variants of `study`, for search and variant pages."""
    min_abs_z = pa.scalar(float(abs_z_from_neg_log10_p(-np.log10(GENOME_WIDE_P))))
    hits: pd.DataFrame = tables.store.results.read_arrow(
        VARIANTS,
        [study.key],
        columns=["chrom", "pos", "rsid", "effect_allele", "other_allele", "beta", "z"],
        where=lambda rows: pc.greater(pc.abs(rows["z"]), min_abs_z),
    ).to_pandas()
    hits["variant_id"] = format_variant_ids(hits)
    hits["neg_log10_p"] = neg_log10_p_from_z(hits["z"].to_numpy())
    columns = ["variant_id", "rsid", "effect_allele", "beta", "neg_log10_p"]
    return hits[columns].sort_values("variant_id")


def build_qtl_genes(tables: ReportTables, study: StudyRecord) -> pd.DataFrame:
    """Return each gene that has a signal in the QTL `study`, with its strongest lead."""
    columns = ["signal_id", "gene_id", "lead_variant_id", "rsid", "neg_log10_p"]
    keys = study.results.get("finemap", {}).values()
    signals = tables.store.results.read_frame(SIGNALS, keys, columns=columns)
    signals = signals.dropna(subset="gene_id").sort_values(
        ["neg_log10_p", "signal_id"], ascending=[False, True]
    )
    genes = signals.assign(
        lead=signals["rsid"].fillna(signals["lead_variant_id"]),
        signal_count=signals["gene_id"].map(signals["gene_id"].value_counts()),
    ).drop_duplicates("gene_id")[["gene_id", "lead", "neg_log10_p", "signal_count"]]
    return left_join(genes, tables.genes[["gene_id", "symbol"]], "gene_id")


def build_gene_results(tables: ReportTables, study: StudyRecord) -> pd.DataFrame:
    """Return a row for each gene that has a gene test, PoPS or TWAS result in `study`."""
    tests = tables.read_table(GENE_TESTS, ["gene_id", "symbol", "neg_log10_p"], [study])
    pops = tables.read_table(POPS, ["gene_id", "symbol", "score"], [study])
    twas = tables.read_table(TWAS, ["gene_id", "symbol", "z", "tissue", "best"], [study])
    twas = twas[twas["best"].eq(other=True)].drop(columns="best").drop_duplicates("gene_id")
    genes = pd.concat([frame[["gene_id", "symbol"]] for frame in (tests, pops, twas)])
    genes = genes.drop_duplicates("gene_id", ignore_index=True)
    for frame in (tests, pops, twas):
        genes = left_join(genes, frame.drop(columns="symbol"), "gene_id")
    return genes.rename(columns={"score": "pops", "z": "twas_z", "tissue": "twas_tissue"})
