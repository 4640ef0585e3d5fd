"""Gene-level association tests (MAGMA's SNP-wise mean model) for one chromosome."""

import numpy as np
import pandas as pd

from locusmith.array_types import Ints
from locusmith.methods.gene_test import compute_gene_ld, merge_perfect_proxies, snp_wise_mean
from locusmith.reference.panel import Panel
from locusmith.settings.genes import GeneTestSettings
from locusmith.store.schema import Tables
from locusmith.store.tables.genes import GENE_LD, GENE_TESTS

VARIANT_COLUMNS = ["chrom", "pos", "z", "n", "panel_row", "panel_eaf"]


def build_gene_ld_table(
    variants: pd.DataFrame, genes: pd.DataFrame, panel: Panel, settings: GeneTestSettings
) -> Tables:
    """Return GENE_LD: each gene's LD eigenvalues and its correlations with preceding genes.

    `variants` has VARIANT_COLUMNS and is sorted by position. This is the expensive part of the
    test; it does not depend on z, so studies with the same variants share the result.
    """
    windows, variant_indices = _assign_variants_to_genes(variants, genes, settings)
    panel_rows = variants["panel_row"].to_numpy()
    genotypes = (
        panel.read_genotypes(chrom, panel_rows[indices])
        if panel.mixture
        else merge_perfect_proxies(panel.read_calls(chrom, panel_rows[indices]), panel.n_samples)
        for chrom, indices in zip(windows["chrom"].tolist(), variant_indices, strict=True)
    )
    ld = compute_gene_ld(genotypes, windows["start"].to_numpy(), windows["end"].to_numpy())
    windows["spectrum"] = pd.Series(ld.spectra, dtype=object)
    windows["correlations"] = pd.Series(ld.correlations, dtype=object)
    return {GENE_LD: windows}


def run_gene_tests(
    study_id: str,
    variants: pd.DataFrame,
    genes: pd.DataFrame,
    ld: pd.DataFrame,
    panel_size: int,
    settings: GeneTestSettings,
) -> Tables:
    """Return GENE_TESTS for the genes that contain a variant of both the study and the panel.

    `ld` is the result of `build_gene_ld_table` for the same `variants`, `genes` and `settings`.
    `panel_size` is the panel's sample count.
    """
    windows, variant_indices = _assign_variants_to_genes(variants, genes, settings)
    z, n, eaf = (variants[name].to_numpy(np.float64) for name in ("z", "n", "panel_eaf"))
    mac = 2 * panel_size * np.minimum(eaf, 1 - eaf)
    results = {}
    for gene_index, (indices, spectrum) in enumerate(
        zip(variant_indices, ld["spectrum"], strict=True)
    ):
        if len(spectrum):  # empty if every panel sample is heterozygous
            results[gene_index] = {
                "study_id": study_id,
                "n_variants": len(indices),
                "mean_mac": mac[indices].mean(),
                "n": n[indices].mean(),
                **vars(snp_wise_mean(z[indices], spectrum)),
            }
    if not results:
        return {}
    tests = pd.DataFrame(list(results.values()), list(results))
    return {GENE_TESTS: pd.concat([windows, tests], axis=1, join="inner")}


def _assign_variants_to_genes(
    variants: pd.DataFrame, genes: pd.DataFrame, settings: GeneTestSettings
) -> tuple[pd.DataFrame, list[Ints]]:
    """Return the gene windows that contain polymorphic panel variants, and those row indices."""
    pos, eaf, panel_row = (variants[name].to_numpy() for name in ("pos", "panel_eaf", "panel_row"))
    polymorphic_indices = np.flatnonzero((panel_row >= 0) & (eaf > 0) & (eaf < 1))
    is_forward = np.asarray(genes["strand"].array != "-")
    start = genes["start"].to_numpy() - np.where(is_forward, settings.upstream, settings.downstream)
    end = genes["end"].to_numpy() + np.where(is_forward, settings.downstream, settings.upstream)
    start = start.clip(min=1)
    first, stop = np.searchsorted(pos[polymorphic_indices], [start, end + 1])
    order = np.argsort(start, kind="stable")
    order = order[(stop > first)[order]]
    windows = genes.take(order).reset_index(drop=True)
    windows["start"], windows["end"] = start[order], end[order]
    return windows, [polymorphic_indices[first[index] : stop[index]] for index in order]
