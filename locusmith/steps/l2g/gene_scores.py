"""The l2g stage: builds the gene score, evidence and consequence tables from credible sets."""

from dataclasses import replace

import pandas as pd

from locusmith.evidence import CANDIDATE_WINDOW_BP, IMPACT_SCORES
from locusmith.reference.coordinates import find_overlaps
from locusmith.settings.study import Kind
from locusmith.steps.l2g.candidates import select_candidate_genes
from locusmith.steps.l2g.evidence import EvidenceSources, compute_evidence
from locusmith.steps.l2g.model import Model, score
from locusmith.steps.l2g.nominations import nominate_genes
from locusmith.store.schema import Table, Tables
from locusmith.store.tables.l2g import CONSEQUENCES, GENE_EVIDENCE, GENE_SCORES


def select_gwas_sets(credible_sets: pd.DataFrame, imported: pd.DataFrame) -> pd.DataFrame:
    """Return `credible_sets` without the sets that `imported` (IMPORTED_SETS rows) marks as QTLs.

    The result has a `trait` column, which is empty for sets that were not imported.
    """
    metadata = imported.set_index("signal_id").reindex(credible_sets["signal_id"])
    is_gwas = (metadata["kind"].fillna(Kind.GWAS) == Kind.GWAS).to_numpy()
    return credible_sets.assign(trait=metadata["trait"].fillna("").array).loc[is_gwas]


def add_signal_columns(credible_sets: pd.DataFrame, signals: pd.DataFrame) -> pd.DataFrame:
    """Return `credible_sets` with signal_probability and tags_only, from `signals` (SIGNALS)."""
    columns = signals.set_index("signal_id")[["signal_probability", "tags_only"]]
    return credible_sets.join(columns, "signal_id")


def score_signals(sources: EvidenceSources, model: Model) -> Tables:
    """Return GENE_SCORES, GENE_EVIDENCE and CONSEQUENCES, or {} if no signal has a candidate."""
    sources = replace(sources, genes=select_candidate_genes(sources.genes, sources.exons))
    top_variants = sources.credible_sets.query("rank == 1")
    if not len(find_overlaps(sources.genes, top_variants, CANDIDATE_WINDOW_BP)[0]):
        return {}
    result = compute_evidence(sources)
    evidence, pair_ids = result.evidence, result.candidates.ids
    scores = [evidence, score(evidence, model), nominate_genes(result, sources.biosamples)]
    coding = result.consequences[result.consequences["impact"] > IMPACT_SCORES["MODIFIER"]]
    return {
        GENE_SCORES: pd.concat(scores, axis=1),
        GENE_EVIDENCE: _join_pair_ids(GENE_EVIDENCE, result.provenance, pair_ids),
        CONSEQUENCES: _join_pair_ids(CONSEQUENCES, coding, pair_ids),
    }


def _join_pair_ids(table: Table, frame: pd.DataFrame, pair_ids: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` sorted by `pair`, with the columns of `table`; ids come from `pair_ids`."""
    frame = frame.reset_index(drop=True).sort_values("pair", kind="stable")
    columns = [name for name in table.schema.names if name not in pair_ids]
    return frame.reindex(columns=["pair", *columns]).join(pair_ids, "pair")
