"""`evaluate benchmarker`: heritability near a method's top genes (Fine et al. 2019)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from locusmith.array_types import Floats
from locusmith.errors import InputError
from locusmith.evaluate import plots
from locusmith.evaluate.analyses.closest_gene import POOLED_TRAIT
from locusmith.evaluate.candidates import POPS, Location
from locusmith.evaluate.id_matching import IdMatcher, read_store_genes, read_store_traits
from locusmith.evaluate.ld_scores import RegressionData, load_regression_data, select_full_studies
from locusmith.evaluate.result import Evaluation
from locusmith.evaluate.scores import ScoreSpec, read_score_file
from locusmith.formats.evaluation.ldsc_annotations import (
    AnnotTable,
    find_annotation_files,
    read_bed,
)
from locusmith.methods.heritability import ldsc
from locusmith.methods.heritability.meta_analysis import pool_random_effects
from locusmith.reference.coordinates import get_tss
from locusmith.settings.evaluate import (
    BenchmarkerSettings,
    LdScoreSettings,
    PoolingSettings,
    ScoreSettings,
)
from locusmith.store.reader import Store

# LDSC's default filter, chi2 <= max(80, 0.001 n): a few large effects would dominate the fit.
_MAX_CHI2, _MAX_CHI2_PER_SAMPLE = 80, 0.001
_MIN_ANNOTATED_FRACTION = 0.5  # of the panel's variants; heuristic


def evaluate_benchmarker(
    location: Location,
    settings: BenchmarkerSettings,
    ld_settings: LdScoreSettings,
    scores: ScoreSettings,
    pooling: PoolingSettings,
) -> Evaluation:
    """Estimate normalised tau near each method's top genes, for the GWAS in the store `location`.

    The methods are the store's PoPS and `scores`. The result has one row per trait and method,
    preceded by a random-effects meta-analysis over the traits that `pooling` selects.
    """
    store, notes = Store(location), list[str]()
    studies, genes = select_full_studies(store, ld_settings), read_store_genes(store)
    study_ids = [study.study_id for study in studies]
    if 2 * settings.top_genes > len(genes):
        raise InputError(
            f"--top-genes is {settings.top_genes:,}, but {location} has only {len(genes):,} genes. "
            "A store has genes after `locusmith gene-test` or `locusmith run`."
        )
    traits = read_store_traits(store)
    matcher = IdMatcher.from_tables(traits[traits["trait"].isin(study_ids)], genes, scores)
    pooled_traits = set(study_ids)
    if pooling.independent:
        pooled_traits = matcher.read_independent_traits(pooling.independent)
    top_genes = _select_top_genes(store, study_ids, matcher, scores, settings.top_genes, notes)
    tss = get_tss(genes)
    windows = genes.assign(start=tss - settings.gene_window, end=tss + settings.gene_window)
    # Variants near any gene are enriched for heritability, so all windows are in the baseline.
    window_sets = [windows, *(windows[windows["gene_id"].isin(ids)] for ids in top_genes.values())]
    baseline = _BaselineAnnotations(settings.annotations)

    def annotate_variants(chrom: str, variants: pd.DataFrame) -> Floats:
        indicators = (
            _mark_overlaps(intervals, chrom, variants)
            for intervals in (*baseline.intervals, *window_sets)
        )
        return np.column_stack([*baseline.read_annotations(chrom, variants), *indicators])

    data = load_regression_data(store, studies, ld_settings, annotate_variants)
    baseline_count = len(data.annotation_sizes) - len(top_genes)
    table = pd.DataFrame(
        {"trait": trait, "method": method, "genes": len(top_genes[trait, method])}
        | _fit_annotation(data, study_ids.index(trait), [*range(baseline_count), column_index])
        for column_index, (trait, method) in enumerate(top_genes, baseline_count)
    )
    table = pd.concat([pd.DataFrame(_pool_traits(table, pooled_traits)), table])[table.columns]
    margin = ndtri(0.975) * table["se"]
    table = table.assign(
        low=table["normalised_tau"] - margin, high=table["normalised_tau"] + margin
    )
    notes += [*data.notes, f"The baseline has {baseline_count - 2:,} annotations besides genes."]
    if table["se"].isna().any():
        notes.append("Normalised tau is NA where a trait's heritability is too low.")
    if (table["trait"] == POOLED_TRAIT).any() and not pooling.independent:
        notes.append("The pooled rows assume that all traits are independent; see --independent.")
    figure = plots.plot_forest(table, "trait", "normalised_tau", "Normalised tau", 0)
    return Evaluation({"benchmarker": table.astype({"genes": "Int64"})}, figure, notes)


def _select_top_genes(
    store: Store,
    study_ids: list[str],
    matcher: IdMatcher,
    scores: ScoreSettings,
    gene_count: int,
    notes: list[str],
) -> dict[tuple[str, str], pd.Index]:
    """Return the top `gene_count` gene ids by (trait, method). Ties get their average rank."""
    pops_scores = store.table(POPS, studies=study_ids)
    pops_scores = pops_scores.rename(columns={"study_id": "trait", "score": "value"})
    score_tables = [pops_scores.assign(method=POPS)]
    for spec in map(ScoreSpec.parse, scores.score):
        score_file = read_score_file(spec, matcher)
        if spec.threshold is not None:
            raise InputError(
                f"--score {spec.source}: benchmarker accepts no threshold. Pass --top-genes."
            )
        score_tables.append(score_file.scores)
        notes.append(score_file.note)
    top_genes = {}
    for score_table in score_tables:
        for (trait, method), gene_scores in score_table.groupby(["trait", "method"], sort=False):
            key = (str(trait), str(method))
            if key in top_genes:
                raise InputError(
                    f"Two scores of {trait} are named {method}. Add ,name=NAME to one."
                )
            ranks = gene_scores.groupby("gene_id")["value"].max().rank(ascending=False)
            top_genes[key] = ranks.index[ranks <= gene_count]
            if top_genes[key].empty:
                raise InputError(
                    f"{method}: over {2 * gene_count:,} genes tie for the top score of {trait}."
                )
    if not top_genes:
        raise InputError(f"{store.location} has no PoPS for these studies. Pass --score FILE.")
    return top_genes


class _BaselineAnnotations:
    """The files of --annotations: BED intervals and LDSC .annot tables."""

    def __init__(self, paths: Sequence[Path]) -> None:
        annot_paths, bed_paths = find_annotation_files(paths)
        self.intervals = [read_bed(path) for path in bed_paths]
        # Files with equal columns are the chromosomes of one annotation set.
        self._files_by_columns: dict[tuple[str, ...], list[AnnotTable]] = defaultdict(list)
        for file in map(AnnotTable, annot_paths):
            self._files_by_columns[file.names].append(file)

    def read_annotations(self, chrom: str, variants: pd.DataFrame) -> Iterator[Floats]:
        """Yield a (variants, annotations) array per set, with NaN for unmatched `variants`.

        Variants are matched by position or, if that matches fewer (another build), by rsID.
        """
        for files in self._files_by_columns.values():
            chrom_files = [file for file in files if chrom in file.chromosomes]
            if len(chrom_files) != 1:
                raise InputError(
                    f"{len(chrom_files)} of the {len(files)} files with the annotations of "
                    f"{files[0].path} cover chromosome {chrom}; expected exactly 1."
                )
            sites, values = chrom_files[0].read(chrom)
            matches = []
            for key in sites.filter(["pos", "rsid"]).columns:
                site_keys = sites[key].dropna().drop_duplicates()
                matches.append(pd.Series(site_keys.index, site_keys).reindex(variants[key]))
            row_indices = max(matches, key=lambda indices: indices.count())
            if row_indices.count() < _MIN_ANNOTATED_FRACTION * len(variants):
                raise InputError(
                    f"{chrom_files[0].path} matches {row_indices.count():,} of the panel's "
                    f"{len(variants):,} variants on chromosome {chrom} by position or rsID; "
                    f"expected at least {_MIN_ANNOTATED_FRACTION:.0%}."
                )
            yield values.reindex(row_indices).to_numpy(np.float32)


def _mark_overlaps(intervals: pd.DataFrame, chrom: str, variants: pd.DataFrame) -> Floats:
    """Return 1 for each of `variants` inside any of the closed `intervals`, otherwise 0."""
    intervals, positions = intervals[intervals["chrom"] == chrom], variants["pos"].to_numpy()
    start_counts = np.sort(intervals["start"]).searchsorted(positions, "right")
    end_counts = np.sort(intervals["end"]).searchsorted(positions)
    return (start_counts > end_counts).astype(np.float32)


def _fit_annotation(
    data: RegressionData, study_index: int, column_indices: list[int]
) -> dict[str, float]:
    """Estimate the effect of the last annotation in `column_indices`, conditional on the others."""
    z, n = data.z[study_index], data.n[study_index]
    z = np.where(z**2 <= max(_MAX_CHI2, _MAX_CHI2_PER_SAMPLE * np.nanmax(n)), z, np.nan)
    regressors = replace(data.regressors, scores=data.regressors.scores[:, column_indices])
    sizes, fit = data.annotation_sizes[column_indices], ldsc.fit_heritability(z, n, regressors)
    tau, scale = (
        ldsc.compute_normalised_tau(fit, sizes),
        1 if data.has_sample_size(study_index) else np.nan,
    )
    return {
        "normalised_tau": tau[0],
        "se": ldsc.compute_jackknife_se(tau),
        "p_value": ldsc.compute_p_value(fit.tau[:, -1]) if sizes[-1] else np.nan,
        "tau": fit.tau[0, -1] * scale,
        "share_of_variants": sizes[-1] / sizes[0],
        "h2": fit.tau[0] @ sizes * scale,
    }


def _pool_traits(table: pd.DataFrame, traits: set[str]) -> Iterator[dict[str, object]]:
    """Yield a random-effects meta-analysis over `traits` for each method with several estimates."""
    usable = table[table["trait"].isin(traits) & (table["se"] > 0)]
    for method, estimates in usable.groupby("method", sort=False):
        if len(estimates) > 1:
            mean, se = pool_random_effects(
                estimates["normalised_tau"].to_numpy(), estimates["se"].to_numpy()
            )
            yield {
                "trait": POOLED_TRAIT,
                "method": method,
                "normalised_tau": mean,
                "se": se,
                "p_value": ndtr(-mean / se),
            }
