"""Builds small input files of Bayes factors and credible sets, and runs stages on them."""

import numpy as np
import pandas as pd

from locusmith_orchestrator.config.run_config import build_run_config
from locusmith_orchestrator.stages.pipeline import run_stages

GENE = "ENSG00000000001"


def run_through_stage(stage, gwas=(), qtl=(), **options):
    """Run fine-mapping and then `stage`, as the command `stage` does. Return the store."""
    stages = dict.fromkeys(["finemap", stage])
    defaults = dict.fromkeys(["build", "study_build", "qtl_build"], "GRCh38")
    return run_stages(build_run_config(gwas, qtl, None, defaults | options), list(stages))


def make_peak_log_bf(index, height=30.0, size=300):
    """Return `size` log Bayes factors that are -1 except for `height` at `index`."""
    log_bf = np.full(size, -1.0)
    log_bf[index] = height
    return log_bf


def make_lbf_table(*effects, trait=GENE, start=1000, **columns):
    """Return an lbf_variable table with one variant per base from `start`, and effect allele G."""
    table = pd.DataFrame({f"lbf_variable{i}": effect for i, effect in enumerate(effects, 1)})
    variants = [f"chr1_{start + i}_A_G" for i in range(len(table))]
    return table.assign(molecular_trait_id=trait, variant=variants, **columns)


def write_input_table(directory, name, table):
    path = directory / f"{name}.tsv"
    pd.DataFrame(table).to_csv(path, sep="\t", index=False)
    return path


def write_coding_gene_gtf(directory, start, end):
    """Write a GTF with one gene that is coding from `start` to `end`, and return its path."""
    attributes = f'gene_id "{GENE}"; gene_type "protein_coding"; gene_name "ONE";'
    features = {"gene": "", **dict.fromkeys(["transcript", "exon", "CDS"], ' transcript_id "T";')}
    lines = (
        f"1\tx\t{feature}\t{start}\t{end}\t.\t+\t0\t{attributes}{transcript}\n"
        for feature, transcript in features.items()
    )
    (path := directory / "genes.gtf").write_text("".join(lines))
    return path
