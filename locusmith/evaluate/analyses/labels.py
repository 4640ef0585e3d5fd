"""`evaluate labels`: causal gene labels from gold standards, drug targets and coding variants."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from locusmith.errors import InputError
from locusmith.evaluate import plots
from locusmith.evaluate.candidates import Location, read_store_candidates
from locusmith.evaluate.id_matching import IdMatcher, join_store_traits, read_store_genes
from locusmith.evaluate.result import Evaluation
from locusmith.formats.evaluation.gold_standards import CONFIDENCE_LEVELS, read_gold_standards
from locusmith.formats.evaluation.known_genes import read_drug_targets, read_interactions
from locusmith.genome.builds import Build
from locusmith.methods.metrics.connected_components import label_connected_components
from locusmith.settings.evaluate import IdMappingSettings, LabelSources
from locusmith.steps.l2g.nominations import MIN_POSTERIOR
from locusmith.store.reader import Store
from locusmith.store.tables.l2g import GENE_SCORES

_PAIR_KEYS = ["signal_id", "gene_id"]
# For low, medium and high confidence in a drug target (Mountjoy et al. 2021).
_MAX_DRUG_DISTANCES_BP = (500_000, 250_000, 100_000)
# The coding-variant labels of Weeks et al. 2023.
_MIN_CODING_PIP = 0.5
_MAX_CODING_DISTANCE_BP = 500_000
_MIN_MEMBER_POSTERIOR = 0.001  # for a variant to match a label or link two signals; heuristic


class _LabelStatus(IntEnum):
    """Ordered by progress. A label's final status is the maximum over its signals."""

    NO_VARIANT = 0
    NO_GENE = 1
    NO_TRAIT = 2
    NO_SIGNAL = 3
    NOT_CANDIDATE = 4
    LOW_CONFIDENCE = 5
    DUPLICATE = 6
    USED = 7


# The values of the output column `fate`.
_STATUS_TEXTS = {
    _LabelStatus.NO_VARIANT: "no readable variant",
    _LabelStatus.NO_GENE: "gene not in the annotation",
    _LabelStatus.NO_TRAIT: "trait not in the store",
    _LabelStatus.NO_SIGNAL: "no signal",
    _LabelStatus.NOT_CANDIDATE: "gene not at the signal",
    _LabelStatus.LOW_CONFIDENCE: "low confidence",
    _LabelStatus.DUPLICATE: "duplicate",
    _LabelStatus.USED: "used",
}


@dataclass(frozen=True)
class _SourceLabels:
    """The labels of one source. `statuses` and `matches` are indexed by label."""

    name: str
    statuses: pd.Series  # the _LabelStatus of each label if it matches no signal
    matches: pd.DataFrame  # `signal_id`, `gene_id` and `confidence`, one row per matched signal


def assign_labels(
    location: Location, settings: LabelSources, names: IdMappingSettings
) -> Evaluation:
    """Label the signals of the store `location` from the sources in `settings`.

    Return `label_counts`, the number of labels by source and status, and `labelled`, the evidence
    at labelled signals in the format that `l2g train` and the other analyses read.
    """
    if not (settings.gold_standards or settings.drugs or settings.coding):
        raise InputError("No source of labels. Pass --gold-standards, --drugs or --coding.")
    store = Store(location)
    pairs = read_store_candidates(store, GENE_SCORES.schema.names)
    signals = join_store_traits(store.table("signals"), store)
    signals = signals[signals["study_id"].isin(pairs["study_id"].unique())]
    members = store.table("credible_sets", studies=signals["study_id"].unique())
    members = members[members["posterior"] >= _MIN_MEMBER_POSTERIOR]
    members = members.merge(signals[["signal_id", "trait"]])
    matcher = IdMatcher.from_tables(signals, read_store_genes(store), names)
    build = store.manifest.build or Build.GRCH38
    sources = list(_match_sources(settings, build, pairs, members, matcher))
    matches = pd.concat(
        source.matches.assign(source=index).reset_index(names="label_index")
        for index, source in enumerate(sources)
    )
    # Advance the status of the matches that pass each successive filter.
    matches = matches.merge(pairs[_PAIR_KEYS].assign(status=_LabelStatus.LOW_CONFIDENCE), "left")
    matches = matches.fillna({"status": _LabelStatus.NOT_CANDIDATE})
    confident = matches[
        (matches["status"] == _LabelStatus.LOW_CONFIDENCE)
        & (matches["confidence"] >= CONFIDENCE_LEVELS[settings.min_confidence])
    ]
    matches.loc[confident.index, "status"] = _LabelStatus.DUPLICATE
    used = _deduplicate_labels(
        confident, signals, members, keep_duplicates=settings.keep_duplicates
    )
    matches.loc[used.index, "status"] = _LabelStatus.USED
    counts = _count_statuses(sources, matches)
    if used.empty:
        reasons = "; ".join(
            f"{record['source']}: {record['labels']:,} {record['fate']}"
            for record in counts[counts["labels"] > 0].to_dict("records")
        )
        reasons = reasons or f"no gene has coding_pip > {_MIN_CODING_PIP}"
        raise InputError(
            f"None of the {counts['labels'].sum():,} labels is usable at the store's "
            f"{len(signals):,} signals ({reasons}). Positions must be on {store.manifest.build}. "
            "Pass --traits to map trait names."
        )
    positives = used[_PAIR_KEYS].assign(
        label=1,
        confidence=np.array(list(CONFIDENCE_LEVELS))[used["confidence"].astype(int) - 1],
        label_source=np.array([source.name for source in sources])[used["source"]],
    )
    labelled = positives.merge(pairs[pairs["signal_id"].isin(positives["signal_id"])], "right")
    labelled["label"] = labelled["label"].fillna(0).astype(int)
    # A gene whose label was low-confidence or a duplicate is not a reliable negative.
    is_negative, pair_index = labelled["label"] == 0, _build_pair_index(labelled)
    is_excluded = is_negative & pair_index.isin(_build_pair_index(matches))
    notes = [f"{is_excluded.sum():,} negatives have a label that was not used, and were dropped."]
    if settings.interactions:
        partners = _find_interaction_partners(
            settings.interactions, settings.min_interaction, positives, matcher
        )
        is_partner = is_negative & pair_index.isin(_build_pair_index(partners)) & ~is_excluded
        notes.append(f"{is_partner.sum():,} negatives interact with a positive, and were dropped.")
        is_excluded |= is_partner
    labelled = labelled[~is_excluded].dropna(axis=1, how="all")
    notes.append(
        f"{len(positives):,} positives ({positives['gene_id'].nunique():,} genes) and "
        f"{len(labelled) - len(positives):,} negatives at "
        f"{positives['signal_id'].nunique():,} signals."
    )
    tables = {"label_counts": counts, "labelled": labelled}
    return Evaluation(tables, _plot_labels(counts, labelled), notes)


def _match_sources(
    settings: LabelSources,
    build: Build,
    pairs: pd.DataFrame,
    members: pd.DataFrame,
    matcher: IdMatcher,
) -> Iterator[_SourceLabels]:
    for path in settings.gold_standards:
        yield _match_gold_standards(path, build, members, matcher)
    if settings.drugs:
        yield _match_drug_targets(settings.drugs, pairs, matcher)
    if settings.coding:
        yield _match_coding_genes(pairs)


def _match_ids(records: pd.DataFrame, matcher: IdMatcher) -> tuple[pd.Series, pd.DataFrame]:
    """Return each label's status before signal matching, and those with a valid gene and trait."""
    records = records.assign(gene_id=matcher.match_genes(records["gene"]))
    matches = matcher.join_traits(records.dropna(subset="gene_id"), "traits")
    statuses = pd.Series(_LabelStatus.NO_GENE, records.index)
    statuses = statuses.mask(records["gene_id"].notna(), _LabelStatus.NO_TRAIT)
    return statuses.mask(records.index.isin(matches.index), _LabelStatus.NO_SIGNAL), matches


def _match_gold_standards(
    path: Path, build: Build, members: pd.DataFrame, matcher: IdMatcher
) -> _SourceLabels:
    """Match each label, per study and trait, to the signal where its variant's PIP is highest."""
    records = read_gold_standards(path, build)
    trait_by_signal = members.drop_duplicates("signal_id").set_index("signal_id")["trait"]
    signal_traits = records["signal_id"].map(trait_by_signal).astype("str")
    records["traits"] = signal_traits.fillna(records["traits"])
    if trait_by_signal.nunique() == 1:
        records["traits"] = records["traits"].fillna(trait_by_signal.iloc[0])
    is_set = records.notna()
    has_variant = is_set["signal_id"] | is_set["rsid"] | (is_set["chrom"] & is_set["pos"])
    statuses, records = _match_ids(records, matcher)
    statuses = statuses.where(has_variant, _LabelStatus.NO_VARIANT)
    records = records.assign(rsid=records["rsid"].str.lower()).reset_index()
    members = members.astype({"pos": float})
    matches = pd.concat(
        records[["index", "trait", "gene_id", "confidence", *keys]]
        .dropna()
        .merge(members, on=["trait", *keys])
        for keys in (["signal_id"], ["chrom", "pos"], ["rsid"])
    )
    matches = matches.sort_values("posterior", ascending=False, kind="stable")
    matches = matches.drop_duplicates(["index", "study_id", "trait"]).set_index("index")
    return _SourceLabels(path.name, statuses, matches[[*_PAIR_KEYS, "confidence"]])


def _match_drug_targets(path: Path, pairs: pd.DataFrame, matcher: IdMatcher) -> _SourceLabels:
    """Match targets to nearby signals. Confidence is the lower of the phase's and distance's."""
    statuses, targets = _match_ids(read_drug_targets(path), matcher)
    matches = targets.reset_index().merge(pairs[["trait", *_PAIR_KEYS, "dist_body"]])
    matches = matches[matches["dist_body"] < max(_MAX_DRUG_DISTANCES_BP)].set_index("index")
    distance_confidence = sum(matches["dist_body"] < limit for limit in _MAX_DRUG_DISTANCES_BP)
    matches["confidence"] = np.minimum(matches["phase"] - 1, distance_confidence)
    return _SourceLabels(path.name, statuses, matches[[*_PAIR_KEYS, "confidence"]])


def _match_coding_genes(pairs: pd.DataFrame) -> _SourceLabels:
    """Match genes with a fine-mapped coding variant to their trait's nearby non-coding signals."""
    keys = ["study_id", "trait", "gene_id"]
    genes = pairs.loc[pairs["coding_pip"] > _MIN_CODING_PIP, keys]
    genes = genes.drop_duplicates(ignore_index=True)
    is_coding_signal = pairs.groupby("signal_id")["coding_pip"].transform("max") > MIN_POSTERIOR
    is_eligible = ~is_coding_signal & (pairs["dist_body"] <= _MAX_CODING_DISTANCE_BP)
    matches = genes.reset_index().merge(pairs.loc[is_eligible, [*keys, "signal_id"]])
    matches = matches.set_index("index")[_PAIR_KEYS].assign(confidence=len(CONFIDENCE_LEVELS))
    return _SourceLabels("coding variants", pd.Series(_LabelStatus.NO_SIGNAL, genes.index), matches)


def _deduplicate_labels(
    matches: pd.DataFrame, signals: pd.DataFrame, members: pd.DataFrame, *, keep_duplicates: bool
) -> pd.DataFrame:
    """Keep one match per gene and cluster of signals: the most confident, then most significant.

    Signals that share a variant form a cluster, unless `keep_duplicates` is true.
    """
    clusters = matches["signal_id"]
    members = members[members["signal_id"].isin(matches["signal_id"])]
    if len(members) and not keep_duplicates:
        signal_indices, signal_ids = pd.factorize(members["signal_id"])
        components = label_connected_components(
            signal_indices, members.groupby(["chrom", "pos"]).ngroup().to_numpy()
        )
        clusters = clusters.map(pd.Series(components.astype(str), signal_ids)).fillna(clusters)
    neg_log10_p = matches["signal_id"].map(signals.set_index("signal_id")["neg_log10_p"])
    ranked = matches.assign(cluster=clusters, neg_log10_p=neg_log10_p).sort_values(
        ["confidence", "neg_log10_p", "signal_id"], ascending=False
    )
    return ranked.drop_duplicates(["cluster", "gene_id"])


def _find_interaction_partners(
    path: Path, min_score: float, positives: pd.DataFrame, matcher: IdMatcher
) -> pd.DataFrame:
    """Return (signal_id, gene_id) for the partners of `positives`. `min_score` is in [0, 1]."""
    chunks, max_score, cutoff = [], 0.0, min_score
    for chunk in read_interactions(path):
        max_score = max(max_score, chunk["score"].max())
        # STRING scores are out of 1000 in its downloads, and out of 1 on its web site.
        cutoff = min_score * (1000 if max_score > 1 else 1)
        chunks.append(chunk[chunk["score"] >= cutoff])
    if not max_score:
        raise InputError(f"{path}: no pair with a score above 0.")
    interactions = pd.concat(chunks, ignore_index=True)
    interactions = interactions[interactions["score"] >= cutoff]
    edges = pd.DataFrame(
        {column: matcher.match_genes(interactions[column]) for column in ("first", "second")}
    ).dropna()
    if edges.empty and len(interactions):
        raise InputError(
            f"{path}: none of its {len(interactions):,} pairs matches two evaluated genes. "
            f"{matcher.format_gene_hint(interactions['first'])}"
        )
    directed_edges = pd.concat(
        edges.set_axis(columns, axis=1)
        for columns in (["gene_id", "partner"], ["partner", "gene_id"])
    )
    partners = positives[_PAIR_KEYS].merge(directed_edges)
    return partners[["signal_id", "partner"]].set_axis(_PAIR_KEYS, axis=1)


def _build_pair_index(table: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[_PAIR_KEYS])


def _count_statuses(sources: list[_SourceLabels], matches: pd.DataFrame) -> pd.DataFrame:
    tables, texts = [], [_STATUS_TEXTS[status] for status in _LabelStatus]
    for index, source in enumerate(sources):
        matched = matches[matches["source"] == index].groupby("label_index")["status"].max()
        statuses = matched.reindex(source.statuses.index).fillna(source.statuses).astype(int)
        counts = np.bincount(statuses, minlength=len(_LabelStatus))
        tables.append(pd.DataFrame({"source": source.name, "fate": texts, "labels": counts}))
    return pd.concat(tables, ignore_index=True)


def _plot_labels(counts: pd.DataFrame, labelled: pd.DataFrame) -> Figure:
    figure, (status_axes, rank_axes) = plots.create_figure(1, 2, 11, 4)
    totals = counts.groupby("fate", sort=False)["labels"].sum()
    colours = [plots.BLUE if status == _LabelStatus.USED else plots.GREY for status in _LabelStatus]
    bars = status_axes.barh(totals.index, totals, color=colours)
    status_axes.bar_label(bars, fmt="{:,.0f}", padding=2)
    status_axes.set(xlabel="Labels", title="Label status", ylim=(len(totals) - 0.4, -0.6))
    ranks = labelled.groupby("signal_id")["dist_body"].rank(method="min")[labelled["label"] == 1]
    rank_counts = np.bincount(ranks.clip(upper=10).astype(int), minlength=11)[1:]
    rank_axes.bar([*map(str, range(1, 10)), "10+"], rank_counts, color=plots.BLUE)
    rank_axes.set(xlabel="Rank by distance", ylabel="Positives", title="Distance rank of positives")
    return figure
