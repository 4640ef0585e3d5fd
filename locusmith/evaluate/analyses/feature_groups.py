"""`evaluate feature-groups`: PoPS refitted per feature group (Weeks et al. 2023, Figure 3a)."""

from collections.abc import Iterator
from functools import lru_cache

import pandas as pd

from locusmith.errors import InputError
from locusmith.evaluate import plots
from locusmith.evaluate.analyses.closest_gene import (
    build_closest_gene_table,
    plot_closest_gene_table,
)
from locusmith.evaluate.candidates import Location, load_candidates
from locusmith.evaluate.result import Evaluation
from locusmith.evaluate.scores import ScoreSpec
from locusmith.reference.features import load_features
from locusmith.settings.evaluate import (
    CandidateWindowSettings,
    FeatureGroupSettings,
    PoolingSettings,
    ScoreSettings,
)
from locusmith.settings.genes import PopsSettings
from locusmith.settings.validation import validate_settings
from locusmith.steps.genes.pops import fit_pops
from locusmith.store.manifest import StudyRecord
from locusmith.store.reader import Store
from locusmith.store.tables.genes import FEATURE_SOURCES, GENE_LD, GENE_TESTS, POPS
from locusmith.store.tables.reference import GENES
from locusmith.store.tables.study import NOTES

_ALL_FEATURES = "all features"  # the `method` of the stored fit


def evaluate_feature_groups(
    location: Location,
    groups: FeatureGroupSettings,
    scores: ScoreSettings,
    locus: CandidateWindowSettings,
    pooling: PoolingSettings,
    seed: int = 0,
) -> Evaluation:
    """Refit the PoPS models of the store `location` on each of `groups`, and compare the fits.

    The metrics are the correlation with the gene test's z and, if the store has gene scores,
    closest-gene enrichment. The table `feature_group_scores` is a valid --score for benchmarker.
    """
    store, notes = Store(location), list[str]()
    studies = [
        study
        for study in store.manifest.studies
        if "source_keys" in study.stage_configs.get("pops", {})
    ]
    stored_scores = store.table(POPS.name, studies=[study.study_id for study in studies])
    if stored_scores.empty:
        raise InputError(f"{location} has no PoPS fitted from features. Run with --features.")
    studies = [study for study in studies if study.study_id in set(stored_scores["study_id"])]
    group_scores = pd.concat(
        [stored_scores.assign(method=_ALL_FEATURES), *_refit_pops(store, studies, groups, notes)]
    )[["method", "study_id", "gene_id", "symbol", "score"]]
    tested = group_scores.merge(store.table(GENE_TESTS.name)[["study_id", "gene_id", "z"]])
    table = pd.DataFrame(
        [
            (study_id, method, genes["score"].corr(genes["z"]))
            for (study_id, method), genes in tested.groupby(["study_id", "method"], sort=False)
        ],
        columns=["trait", "method", "r_with_gene_z"],
    )
    if len(store.arrow("gene_scores")):
        candidates = load_candidates([location], scores, [], locus.window)
        gene_scores = group_scores.rename(columns={"study_id": "trait", "score": "value"})
        candidates.add_gene_scores(ScoreSpec(str(location)), gene_scores)
        table = build_closest_gene_table(candidates, pooling, seed).merge(table, "left")
        figure = plot_closest_gene_table(table)
        notes += candidates.notes
    elif scores.score:
        raise InputError(f"{location} has no signals at which to compare a --score.")
    else:
        figure = plots.plot_forest(table, "trait", "r_with_gene_z", "Correlation with gene z", 0)
    tables = {"feature_groups": table, "feature_group_scores": group_scores}
    return Evaluation(tables, figure, notes)


def _refit_pops(
    store: Store, studies: list[StudyRecord], groups: FeatureGroupSettings, notes: list[str]
) -> Iterator[pd.DataFrame]:
    """Yield the PoPS scores of each study and group. A failed fit is appended to `notes`."""
    load_cached_features = lru_cache(1)(load_features)
    jobs = [
        (name, source_keys, study)
        for study in studies
        for name, source_keys in _resolve_groups(store, study, groups)
    ]
    # Sorted by group, so that the cache loads each group's features once.
    for name, source_keys, study in sorted(jobs, key=lambda job: job[:2]):
        stage_config = study.stage_configs["pops"]
        genes = store.results.read_frame(GENES, [stage_config["genes_key"]])
        tables = fit_pops(
            study.study_id,
            store.results.read_frame(GENE_TESTS, sorted(study.results["gene_test"].values())),
            store.results.read_frame(GENE_LD, sorted(study.results["gene_ld"].values())),
            genes,
            load_cached_features(store.results, source_keys, len(genes)),
            stage_config["controls"],
            validate_settings(PopsSettings, stage_config["settings"]),
        )
        if POPS in tables:
            yield tables[POPS].assign(method=name)
        else:
            notes.append(f"{study.study_id}, {name}: {tables[NOTES]['text'].iloc[0]}")


def _resolve_groups(
    store: Store, study: StudyRecord, settings: FeatureGroupSettings
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield the name and feature source keys of each --group; by default, one group per source."""
    source_keys = study.stage_configs["pops"]["source_keys"]
    sources = store.results.read_frame(FEATURE_SOURCES, source_keys, columns=["source"])
    for text in settings.group or sources["source"].unique():
        name, _, members = text.partition("=") if settings.group else (text, "", text)
        requested = [member.strip() for member in (members or name).split(",")]
        if invalid_names := set(requested) - set(sources["source"]):
            raise InputError(
                f"--group {text}: {study.study_id} has no source {invalid_names.pop()!r}. "
                f"Its sources are {', '.join(sources['source'])}."
            )
        yield name, tuple(sorted(sources.loc[sources["source"].isin(requested), "result_key"]))
