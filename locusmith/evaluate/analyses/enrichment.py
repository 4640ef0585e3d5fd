"""`evaluate enrichment`: prioritised genes among drug targets, literature and Mendelian genes."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from locusmith.errors import InputError
from locusmith.evaluate import plots
from locusmith.evaluate.candidates import (
    LOCUSMITH,
    NEAREST_GENE,
    POPS,
    CandidateGenes,
    Location,
    load_candidates,
)
from locusmith.evaluate.result import Evaluation
from locusmith.formats.evaluation.known_genes import read_drug_targets, read_trait_genes
from locusmith.methods.metrics.connected_components import label_connected_components
from locusmith.methods.metrics.enrichment import run_fisher_test
from locusmith.settings.evaluate import CandidateWindowSettings, KnownGeneSettings, ScoreSettings

_TRAIT_GENE_KEYS = ["trait", "gene_id"]
# The clinical phases of Mountjoy et al. 2021.
_MIN_PHASE_BY_GENE_SET = {
    "drug, phase 2 or later": 2,
    "drug, phase 3 or later": 3,
    "drug, approved": 4,
}
_DEFAULT_LITERATURE_QUANTILE = 0.9  # heuristic; used without --min-literature-score


@dataclass(frozen=True)
class _GeneSet:
    name: str
    members: pd.Index  # of (trait, gene_id)
    disease_by_trait: pd.Series  # traits that match the same row of the file have the same value


def evaluate_enrichment(
    locations: Sequence[Location],
    settings: KnownGeneSettings,
    scores: ScoreSettings,
    locus: CandidateWindowSettings,
) -> Evaluation:
    """Test each method's calls for enrichment in each gene set of `settings` (Fisher's exact test).

    The units are the distinct pairs of a trait and a gene at one of its signals, pooled over the
    traits with at least one such pair in the gene set. Traits with a common id count as one.
    """
    if not (settings.drugs or settings.literature or settings.mendelian):
        raise InputError("No gene sets to test. Pass --drugs, --literature or --mendelian.")
    candidates = load_candidates(locations, scores, [LOCUSMITH, NEAREST_GENE, POPS], locus.window)
    candidates.require_any_method()
    pairs = candidates.pairs.loc[candidates.pairs["in_window"], _TRAIT_GENE_KEYS]
    pair_index = pd.MultiIndex.from_frame(pairs)
    all_calls = pd.DataFrame(candidates.calls).loc[pairs.index].set_axis(pair_index)
    records, member_tables = [], []
    for gene_set in _read_gene_sets(settings, candidates, pair_index):
        is_member = pair_index.isin(gene_set.members)
        annotated = pairs.assign(
            disease=pairs["trait"].map(gene_set.disease_by_trait), is_member=is_member
        )
        if not is_member.any():
            candidates.notes.append(f"{gene_set.name}: no such gene is at a signal of its trait.")
        member_calls = all_calls[is_member].groupby(level=_TRAIT_GENE_KEYS).any()
        member_tables.append(member_calls.reset_index().assign(gene_set=gene_set.name))
        for method, calls in candidates.calls.items():
            # A method is evaluated only on the traits for which it has scores.
            has_score = candidates.scores[method].notna()
            is_scored_trait = has_score.groupby(candidates.pairs["trait"]).transform("any")
            genes = annotated.assign(is_called=calls)[is_scored_trait[pairs.index]]
            genes = genes.groupby(["disease", "gene_id"])[["is_called", "is_member"]].any()
            genes = genes[genes.groupby("disease")["is_member"].transform("any")]
            if len(genes):
                result = run_fisher_test(
                    genes["is_called"].to_numpy(), genes["is_member"].to_numpy()
                )
                trait_count = len(genes.index.unique("disease"))
                keys = {"gene_set": gene_set.name, "method": method, "traits": trait_count}
                records.append(keys | asdict(result))
    if not records:
        raise InputError(
            " ".join(["No method scores a trait with a gene in the gene sets.", *candidates.notes])
        )
    table = pd.DataFrame(records)
    figure = plots.plot_forest(table, "gene_set", "odds_ratio", "Odds ratio", 1, log_scale=True)
    tables = {"enrichment": table, "enrichment_genes": pd.concat(member_tables)}
    return Evaluation(tables, figure, candidates.notes)


def _read_gene_sets(
    settings: KnownGeneSettings, candidates: CandidateGenes, pair_index: pd.MultiIndex
) -> Iterator[_GeneSet]:
    if path := settings.drugs:
        drugs, diseases = _match_records(path, read_drug_targets(path), candidates, pair_index)
        for name, min_phase in _MIN_PHASE_BY_GENE_SET.items():
            yield _GeneSet(name, drugs.index[drugs["phase"] >= min_phase], diseases)
    if path := settings.literature:
        records, min_score = read_trait_genes(path), settings.min_literature_score
        if "score" in records:
            if min_score is None:
                min_score = float(records["score"].quantile(_DEFAULT_LITERATURE_QUANTILE))
            candidates.notes.append(f"Literature support is a score of at least {min_score:.3g}.")
            records = records[records["score"] >= min_score]
        elif min_score is not None:
            raise InputError(f"{path}: no score column, which --min-literature-score requires.")
        matches, diseases = _match_records(path, records, candidates, pair_index)
        yield _GeneSet("literature", matches.index, diseases)
    if path := settings.mendelian:
        matches, diseases = _match_records(path, read_trait_genes(path), candidates, pair_index)
        yield _GeneSet("Mendelian", matches.index, diseases)


def _match_records(
    path: Path, records: pd.DataFrame, candidates: CandidateGenes, pair_index: pd.MultiIndex
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the `records` in `pair_index`, indexed by (trait, gene_id), and `disease_by_trait`."""
    matcher = candidates.matcher
    trait_matches = matcher.join_traits(records, "traits").reset_index()
    trait_matches["gene_id"] = matcher.match_genes(trait_matches["gene"])
    is_candidate = pd.MultiIndex.from_frame(trait_matches[_TRAIT_GENE_KEYS]).isin(pair_index)
    matches = trait_matches.loc[is_candidate]
    summary = (
        f"{path.name}: of {len(records):,} rows, {trait_matches['index'].nunique():,} match an "
        f"evaluated trait and {matches['index'].nunique():,} match a gene at one of its signals."
    )
    if matches.empty:
        hint = (
            matcher.format_gene_hint(trait_matches["gene"])
            if len(trait_matches)
            else matcher.format_trait_hint(records["traits"])
        )
        raise InputError(f"{summary} {hint}")
    candidates.notes.append(summary)
    trait_indices, traits = pd.factorize(trait_matches["trait"])
    diseases = label_connected_components(trait_indices, trait_matches["index"].to_numpy())
    return matches.set_index(_TRAIT_GENE_KEYS), pd.Series(diseases, traits)
