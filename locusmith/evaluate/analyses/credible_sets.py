"""`evaluate credible-sets`: agreement of a store's credible sets with PICS or another store."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from locusmith.errors import InputError
from locusmith.evaluate import plots
from locusmith.evaluate.candidates import Location
from locusmith.evaluate.id_matching import IdMatcher, join_store_traits
from locusmith.evaluate.ld_scores import read_stored_variants
from locusmith.evaluate.result import Evaluation
from locusmith.genome.intervals import find_position_slice
from locusmith.methods.credible_sets import credible_set
from locusmith.methods.pics import TAG_WINDOW_BP, pics
from locusmith.reference.panel import Panel
from locusmith.settings.evaluate import IdMappingSettings
from locusmith.settings.finemap import Method
from locusmith.settings.study import Kind
from locusmith.store.reader import Store

_SITE_KEYS = ["signal_id", "pos"]


def evaluate_credible_sets(
    location: Location, other_location: Location | None, names: IdMappingSettings
) -> Evaluation:
    """Compare the 95% sets of the GWAS signals in the stores `location` and `other_location`.

    If `other_location` is None, compare with PICS, run from each lead on the stored panel.
    `names` maps traits between the two stores.
    """
    store = Store(location)
    signals, members = _read_credible_sets(store)
    if other_location is None:
        signals = signals[signals["method"] != Method.PICS]
        other_members = pd.DataFrame(_run_pics(store, signals), columns=[*_SITE_KEYS, "posterior"])
        reason = "were not fine-mapped from summary statistics, or their lead is not in the panel"
    else:
        other_members = _match_credible_sets(store, Store(other_location), names)
        reason = f"have no signal of their trait within {TAG_WINDOW_BP:,} bp in {other_location}"
    compared = signals[signals["signal_id"].isin(other_members["signal_id"])]
    signal_count = members["signal_id"].nunique()
    note = f"{signal_count - len(compared):,} of {signal_count:,} signals {reason}."
    if compared.empty:
        raise InputError(f"{location}: nothing to compare. {note}")
    # Alleles at one position count as one variant, because some sources have no alleles.
    posteriors = pd.concat(
        {"store": _sum_by_site(members), "other": _sum_by_site(other_members)}, axis=1
    )
    site_metrics = {
        "set_size": posteriors["store"].notna(),
        "other_set_size": posteriors["other"].notna(),
        "shared_variants": posteriors.notna().all(axis=1),
        "shared_posterior": posteriors.fillna(0).min(axis=1),
    }
    table = compared[["study_id", "signal_id", "method", "lead_variant_id"]].join(
        pd.DataFrame(site_metrics).groupby("signal_id").sum(), "signal_id"
    )
    summary = table.groupby("method").apply(_summarise_agreement).reset_index()
    tables = {"set_agreement": summary.astype({"signals": int}), "set_agreement_by_signal": table}
    figure = _plot_agreement(table, "PICS" if other_location is None else "the other store")
    return Evaluation(tables, figure, [note])


def _read_credible_sets(store: Store) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the GWAS signals of `store`, and the members of their 95% sets."""
    study_ids = [study.study_id for study in store.manifest.studies if study.kind == Kind.GWAS]
    members = store.table("credible_sets", studies=study_ids)
    signals = join_store_traits(store.table("signals", studies=study_ids), store)
    return signals, members.loc[members["in_95"], [*_SITE_KEYS, "posterior"]]


def _sum_by_site(members: pd.DataFrame) -> pd.Series:
    return members.groupby(_SITE_KEYS)["posterior"].sum()


def _run_pics(store: Store, signals: pd.DataFrame) -> Iterator[tuple[str, int, float]]:
    """Yield (signal_id, pos, posterior) for the PICS set of each signal whose lead has LD."""
    studies = {study.study_id: study for study in store.manifest.studies if study.panel_key}
    load_panel = cache(partial(Panel, store.results))
    signals = signals[signals["study_id"].isin(studies)]
    signals = signals.dropna(subset="neg_log10_p")
    for (chrom, study_id), group in signals.groupby(["chrom", "study_id"]):
        study = studies[str(study_id)]
        panel = load_panel(study.panel_key).select_study(study.key)
        variants = read_stored_variants(store, panel, str(chrom))
        positions, panel_rows = variants["pos"].to_numpy(), variants["panel_row"].to_numpy()
        for signal in group.to_dict("records"):
            window = find_position_slice(
                positions, signal["pos"] - TAG_WINDOW_BP, signal["pos"] + TAG_WINDOW_BP
            )
            alleles = signal["lead_variant_id"].split("_")[2:]
            site = variants.iloc[window].reset_index()
            site = site[site["pos"] == signal["pos"]]
            is_lead = site["effect_allele"].isin(alleles) & site["other_allele"].isin(alleles)
            lead_indices = site.index[is_lead].to_numpy()
            if len(lead_indices):
                ld = panel.load_ld(str(chrom), panel_rows[window])
                r = ld.between(slice(None), lead_indices[:1])[:, 0]
                r[lead_indices[0]] = 1
                posterior = pics(signal["neg_log10_p"], r.astype(float) ** 2)
                for index in credible_set(posterior):
                    yield signal["signal_id"], positions[window][index], posterior[index]


def _match_credible_sets(
    store: Store, other_store: Store, names: IdMappingSettings
) -> pd.DataFrame:
    """For each signal of `store`, return the members of its matching set in `other_store`.

    The match is the set of the same trait, within the PICS window, with the maximum shared
    posterior. Ties are broken by distance.
    """
    if store.manifest.build != other_store.manifest.build:
        raise InputError(
            f"{store.location} is on {store.manifest.build}, but --other {other_store.location} "
            f"is on {other_store.manifest.build}."
        )
    signals, members = _read_credible_sets(store)
    other_signals, other_members = _read_credible_sets(other_store)
    other_signals = other_signals.rename(
        columns={"signal_id": "other_signal_id", "pos": "other_pos"}
    )
    if signals["trait"].nunique() == other_signals["trait"].nunique() == 1:
        other_signals["trait"] = signals["trait"].iloc[0]
    matcher = IdMatcher.from_tables(signals, pd.DataFrame(), names)
    other_signals = matcher.join_traits(other_signals, "trait")
    pairs = signals.merge(other_signals[["trait", "chrom", "other_signal_id", "other_pos"]])
    pairs = pairs.assign(distance=(pairs["pos"] - pairs["other_pos"]).abs())
    pairs = pairs.loc[
        pairs["distance"] <= TAG_WINDOW_BP, ["signal_id", "other_signal_id", "distance"]
    ]
    matches = pairs.merge(other_members.rename(columns={"signal_id": "other_signal_id"}))
    primary_posterior = matches.join(_sum_by_site(members).rename("store"), _SITE_KEYS)["store"]
    matches["overlap"] = np.minimum(matches["posterior"], primary_posterior.fillna(0))
    matches["overlap"] = matches.groupby(["signal_id", "other_signal_id"])["overlap"].transform(
        "sum"
    )
    ranked = matches.sort_values(["overlap", "distance"], ascending=[False, True])
    return matches.merge(ranked.drop_duplicates("signal_id")[["signal_id", "other_signal_id"]])


def _summarise_agreement(table: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "signals": len(table),
            "median_size": table["set_size"].median(),
            "other_median_size": table["other_set_size"].median(),
            "median_size_difference": (table["set_size"] - table["other_set_size"]).abs().median(),
            "mean_shared_posterior": table["shared_posterior"].mean(),
            "sets_overlap": (table["shared_variants"] > 0).mean(),
        }
    )


def _plot_agreement(table: pd.DataFrame, other_name: str) -> Figure:
    figure, (size_axes, posterior_axes) = plots.create_figure(1, 2, 10, 4.5)
    size_axes.loglog(
        table["set_size"], table["other_set_size"], "o", color=plots.BLUE, alpha=0.4, mew=0
    )
    size_axes.axline((1, 1), (10, 10), color=plots.GREY, linestyle="--", linewidth=1)
    size_axes.set(title="Variants in the 95% set", xlabel="In the store", ylabel=f"By {other_name}")
    posterior_axes.hist(
        table["shared_posterior"].clip(0, 1), 20, range=(0, 1), color=plots.BLUE, rwidth=0.92
    )
    posterior_axes.set(
        title="Posterior on the same variants", xlabel="Shared posterior", ylabel="Signals"
    )
    return figure
