"""Small inputs for gene scoring, literal or simulated."""

import numpy as np
import pandas as pd

from locusmith.settings.l2g import SHIPPED_MODEL
from locusmith.steps.l2g.evidence import EvidenceSources
from locusmith.steps.l2g.model import load_model
from locusmith.store.tables.coloc import COLOCALISATIONS
from locusmith.store.tables.finemap import CREDIBLE_SETS
from locusmith.store.tables.genes import GENE_TESTS, POPS, TRAIT_POPS
from locusmith.store.tables.l2g import BIOSAMPLES, CODING_SEQUENCES, LINKS, SIGNAL_POPS, VEP
from locusmith.store.tables.reference import EXONS, GENES
from locusmith.store.tables.twas import TWAS

_DEFAULT_VALUES = {"study_id": "s", "chrom": "1"}
_TABLES = {
    "exons": EXONS,
    "sequences": CODING_SEQUENCES,
    "vep": VEP,
    "links": LINKS,
    "colocalisations": COLOCALISATIONS,
    "gene_tests": GENE_TESTS,
    "pops": POPS,
    "twas": TWAS,
    "biosamples": BIOSAMPLES,
    "trait_pops": TRAIT_POPS,
    "signal_pops": SIGNAL_POPS,
}


def load_shipped_model():
    return load_model(SHIPPED_MODEL.read_text())


def make_genes(**spans):
    """Return genes of chromosome 1, each as NAME=(start, end, strand)."""
    fields = ("start", "end", "strand")
    return GENES.build_frame(
        [
            {"gene_id": name, "symbol": name, "chrom": "1", **dict(zip(fields, span, strict=True))}
            for name, span in spans.items()
        ]
    )


def make_credible_sets(**signals):
    """Return credible sets on chromosome 1, each as NAME={position: posterior}."""
    defaults = {
        "study_id": "s",
        "chrom": "1",
        "in_95": True,
        "effect_allele": "A",
        "other_allele": "G",
    }
    rows = [
        defaults
        | {"signal_id": name, "variant_id": f"v{pos}", "pos": pos, "rank": rank}
        | {"posterior": members[pos]}
        for name, members in signals.items()
        for rank, pos in enumerate(sorted(members, key=members.get, reverse=True), 1)
    ]
    return CREDIBLE_SETS.build_frame(rows).assign(
        trait="", signal_probability=np.nan, tags_only=False
    )


def make_evidence_sources(credible_sets, genes, tested_gene_ids=None, **overrides):
    """Pass tables as lists of rows, which default to study `s` and chromosome 1.

    By default, eQTL studies tested every gene.
    """
    gene_ids = genes["gene_id"] if tested_gene_ids is None else tested_gene_ids
    qtl_genes = pd.DataFrame({"gene_id": gene_ids, "kind": "eqtl"})
    tables = {}
    for name, table in _TABLES.items():
        defaults = {
            column: value
            for column, value in _DEFAULT_VALUES.items()
            if column in table.schema.names
        }
        tables[name] = table.build_frame([defaults | row for row in overrides.pop(name, [])])
    return EvidenceSources(credible_sets, genes, qtl_genes=qtl_genes, **tables, **overrides)


def simulate_labels(signal_count, seed=0):
    """Return eight genes per signal. Proximity, PoPS and `marker` raise the causal odds."""
    rng = np.random.default_rng(seed)
    distance = rng.uniform(0, 500_000, (signal_count, 8)).round()
    pops, marker = rng.standard_normal((2, signal_count, 8))
    utility = -np.log(distance + 1000) + pops + marker + rng.gumbel(size=pops.shape)
    signal = np.repeat(np.arange(signal_count), 8)
    return pd.DataFrame(
        {
            "signal_id": signal.astype(str),
            "gene_id": np.arange(len(signal)).astype(str),
            "chrom": (signal % 22 + 1).astype(str),
            "label": (utility == utility.max(axis=1, keepdims=True)).ravel().astype(int),
            "dist_body": distance.ravel(),
            "dist_tss": distance.ravel(),
            "pops": pops.ravel(),
            "marker": marker.ravel(),
            "label_set": "simulated",
        }
    )
