"""Small inputs for the gene test and PoPS."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import norm

from locusmith.formats.genes.magma import write_genes_out, write_genes_raw
from locusmith_orchestrator.config.run_config import build_run_config
from locusmith_orchestrator.stages.pipeline import run_stages


def run_gene_test_stages(gwas, **options):
    """Run the stages of `locusmith gene-test` in this process."""
    return run_stages(build_run_config(gwas, (), None, options), ["gene_ld", "gene_test"])


def write_gtf(directory, genes):
    path = directory / "genes.gtf"
    with path.open("w") as file:
        for gene in genes.to_dict("records"):
            attributes = (
                f'gene_id "{gene["gene_id"]}"; gene_name "{gene.get("symbol", gene["gene_id"])}";'
            )
            location = (gene["start"], gene["end"], ".", gene.get("strand", "+"), ".")
            print(gene["chrom"], "test", "gene", *location, attributes, sep="\t", file=file)
    return path


def simulate_annotation(chromosome_count=5, genes_per_chromosome=80):
    """Return an annotation with the columns of the GENES table."""
    indices = np.arange(chromosome_count * genes_per_chromosome)
    starts = 1 + 300_000 * (indices % genes_per_chromosome)
    return pd.DataFrame(
        {
            "gene_id": [f"ENSG{index:011}" for index in indices],
            "symbol": [f"Gene{index}" for index in indices],
            "chrom": (1 + indices // genes_per_chromosome).astype(str),
            "start": starts,
            "end": starts + np.random.default_rng(0).integers(1000, 200_000, len(indices)),
            "strand": "+",
        }
    )


def simulate_gene_tests(genes, signal, seed=0):
    """Return gene tests with correlations, in the columns of MAGMA's files."""
    rng, ordinals = np.random.default_rng(seed), genes.groupby("chrom").cumcount()
    errors = lfilter([0.75**0.5], [1, -0.5], rng.standard_normal(len(genes)))
    z, counts = signal + errors, rng.integers(5, 300, len(genes))
    return genes.assign(
        gene=genes["gene_id"],
        n_variants=counts,
        effective_size=rng.integers(1, counts // 4 + 1),
        n=50_000.0,
        mean_mac=rng.uniform(50, 300, len(genes)).round(2),
        z=z.round(4),
        neg_log10_p=-norm.logsf(z) / np.log(10),
        correlations=[0.5 ** np.arange(min(ordinal, 6), 0, -1) for ordinal in ordinals],
    )


def write_magma_files(prefix, tests, kinds=("out", "raw")):
    for kind in kinds:
        with Path(f"{prefix}.genes.{kind}").open("w") as file:
            {"out": write_genes_out, "raw": write_genes_raw}[kind](tests, file)
    return prefix
