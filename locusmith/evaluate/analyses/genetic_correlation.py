"""`evaluate genetic-correlation`: h2, rg, and a maximum set of independent traits."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from locusmith.array_types import Floats
from locusmith.evaluate import plots
from locusmith.evaluate.candidates import Location
from locusmith.evaluate.ld_scores import load_regression_data, select_full_studies
from locusmith.evaluate.result import Evaluation
from locusmith.methods.heritability import ldsc
from locusmith.methods.heritability.meta_analysis import find_maximum_independent_set
from locusmith.settings.evaluate import IndependenceSettings, LdScoreSettings
from locusmith.store.reader import Store

_MIN_SHARED_VARIANTS = 2_000  # for a pair of studies to get an rg; heuristic
_MIN_RELIABLE_H2_Z = 4  # Bulik-Sullivan et al. 2015
_PAIR_COLUMNS = ["study_id", "other_study_id", "variants", "rg", "rg_se", "p_value"]


def evaluate_genetic_correlation(
    location: Location, settings: LdScoreSettings, independence: IndependenceSettings
) -> Evaluation:
    """Run LD score regression on each GWAS, and each pair of GWAS, in the store `location`.

    The table `heritability` marks a maximum set of traits whose pairwise |rg| is less than
    `independence.max_rg`.
    """
    store = Store(location)
    studies = select_full_studies(store, settings)
    study_ids = [study.study_id for study in studies]
    data = load_regression_data(store, studies, settings)
    fits = [
        ldsc.fit_heritability(z, n, data.regressors) for z, n in zip(data.z, data.n, strict=True)
    ]
    trait_records = []
    for index, fit in enumerate(fits):
        h2_scale = data.annotation_sizes[0] if data.has_sample_size(index) else np.nan
        trait_records.append(
            {
                "study_id": study_ids[index],
                "variants": np.isfinite(data.z[index]).sum(),
                "mean_chi2": np.nanmean(data.z[index] ** 2),
                **_summarise_jackknife("h2", fit.tau[:, 0] * h2_scale),
                "h2_z": fit.tau[0, 0] / ldsc.compute_jackknife_se(fit.tau[:, 0]),
                **_summarise_jackknife("intercept", fit.intercept),
            }
        )
    traits = pd.DataFrame(trait_records)
    signed_z, pair_records, rg = np.where(data.is_signed, data.z, np.nan), [], np.eye(len(studies))
    for first, second in combinations(range(len(studies)), 2):
        z, n = signed_z[[first, second]], data.n[[first, second]]
        pair_fits = (fits[first], fits[second])
        shared_count = np.isfinite(z).all(axis=0).sum()
        record: dict[str, Any] = {
            "study_id": study_ids[first],
            "other_study_id": study_ids[second],
            "variants": shared_count,
        }
        if shared_count >= _MIN_SHARED_VARIANTS:
            covariance = ldsc.fit_genetic_covariance(z, n, pair_fits, data.regressors)
            # Test the covariance: it is 0 if and only if rg is, and its estimate is nearer normal.
            tau = covariance.tau[:, 0]
            record["p_value"] = 2 * min(ldsc.compute_p_value(tau), ldsc.compute_p_value(-tau))
            record |= _summarise_jackknife(
                "rg", ldsc.compute_genetic_correlation(covariance, *pair_fits)
            )
            record |= _summarise_jackknife("intercept", covariance.intercept)
        rg[first, second] = rg[second, first] = record.get("rg", np.nan)
        pair_records.append(record)
    is_heritable = (traits["h2_z"] > 0).to_numpy()
    traits["independent"] = False
    if is_heritable.any():
        # A pair whose rg is NaN counts as correlated.
        is_correlated = ~(np.abs(rg[is_heritable][:, is_heritable]) < independence.max_rg)
        h2_z = traits["h2_z"].to_numpy()[is_heritable]
        traits.loc[is_heritable, "independent"] = find_maximum_independent_set(is_correlated, h2_z)
    notes = [
        *data.notes,
        f"{traits['independent'].sum()} of {len(studies)} traits are independent.",
        *map(
            _format_heritability,
            study_ids,
            traits["h2"],
            traits["h2_se"],
            traits["h2_z"],
            strict=True,
        ),
    ]
    labels: pd.Series = traits["study_id"].str[:36] + np.where(traits["independent"], " *", "")
    matrix = pd.DataFrame(rg, labels, labels)
    title = "Genetic correlation (*: an independent trait)"
    figure = plots.plot_heatmap(matrix, matrix.map("{:.2f}".format), title, signed=True)
    table = pd.DataFrame(pair_records, columns=[*_PAIR_COLUMNS, "intercept", "intercept_se"])
    return Evaluation({"genetic_correlation": table, "heritability": traits}, figure, notes)


def _summarise_jackknife(name: str, estimates: Floats) -> dict[str, float]:
    """Return `name` and `name`_se from `estimates`: the full estimate, then one per block."""
    return {name: estimates[0], f"{name}_se": ldsc.compute_jackknife_se(estimates)}


def _format_heritability(study_id: str, h2: float, h2_se: float, h2_z: float) -> str:
    if not h2_z > 0:
        return f"{study_id} has no positive heritability estimate, so rg is undefined."
    if np.isnan(h2):
        return f"{study_id} has no sample size, so h2 is undefined."
    caveat = ", too uncertain for a reliable rg" if h2_z < _MIN_RELIABLE_H2_Z else ""
    return f"{study_id}: h2 = {h2:.3g} (SE {h2_se:.2g}){caveat}."
