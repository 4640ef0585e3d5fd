"""Conversion of TWAS weight files to store tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from locusmith.formats.annotation.twas_weights import read_weights
from locusmith.genome.variants import compute_variant_keys, parse_rs_numbers
from locusmith.reference.gene_ids import to_gene_ids
from locusmith.store.schema import Tables
from locusmith.store.tables.twas import WEIGHT_MODELS, WEIGHTS


def ingest_twas_weights(
    path: Path, genes: pd.DataFrame | None = None, aliases: pd.Series | None = None
) -> Tables:
    """Return WEIGHT_MODELS and WEIGHTS for a PredictDB or FUSION file.

    Args:
        path: The weight file.
        genes: Rows of GENES, used to resolve each model's gene id and symbol.
        aliases: Alternative names for `genes`.
    """
    models, weights = read_weights(path)
    trait_ids, symbols = models["molecular_trait_id"], models["symbol"].astype("str")
    gene_ids = (symbols.fillna("") + " " + trait_ids).str.extract(r"(ENSG\d{11})")[0]
    if genes is not None:
        for names in trait_ids, symbols:
            gene_ids = gene_ids.fillna(to_gene_ids(names, genes, aliases))
        symbols = gene_ids.map(genes.set_index("gene_id")["symbol"]).fillna(symbols)
    models = models.assign(gene_id=gene_ids.fillna(symbols).fillna(trait_ids), symbol=symbols)
    # The store groups rows by chromosome, so a model's rows must be contiguous and on only one.
    weights["chrom"] = weights.groupby("model")["chrom"].transform("first")
    return {WEIGHT_MODELS: models, WEIGHTS: weights.sort_values("chrom", kind="stable")}


def build_weight_variant_index(weights: pd.DataFrame) -> pd.DataFrame:
    """Return the distinct variants of `weights` that have a position, as PANEL_VARIANTS rows."""
    variants = weights.dropna(subset="chrom")
    variants["variant_key"] = compute_variant_keys(variants)
    variants = variants.sort_values(["variant_key", "rsid"]).drop_duplicates("variant_key")
    return variants.assign(panel_row=-1, eaf=np.nan, rs_number=parse_rs_numbers(variants["rsid"]))
