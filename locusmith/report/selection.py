"""Selects the GWAS and traits that a report shows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from locusmith.errors import InputError
from locusmith.settings.study import Kind
from locusmith.steps.signal_traits import read_signals_with_traits, read_study_traits
from locusmith.store.manifest import StudyRecord
from locusmith.store.reader import Store
from locusmith.store.tables.finemap import SIGNALS

# Limits of the default selection, which keep the report fast to write and to open.
MAX_STUDIES = 20
MAX_SIGNALS = 5_000


@dataclass(frozen=True)
class Selection:
    """What a report shows."""

    studies: list[StudyRecord]
    signal_ids: list[str] | None = None  # sorted; None for all signals of `studies`


def select_report_contents(
    store: Store,
    study_ids: Collection[str],
    traits: Collection[str],
    preferred_ids: Collection[str],
) -> Selection:
    """Return the `traits` of the GWAS in `study_ids`. With neither, return the default GWAS."""
    if not study_ids and not traits:
        return Selection(select_default_studies(store, preferred_ids))
    studies = _select_requested_studies(store, study_ids) if study_ids else list_gwas(store)
    return _select_traits(store, studies, traits) if traits else Selection(studies)


def list_qtl_studies(store: Store) -> list[StudyRecord]:
    """Return the molecular QTL studies of `store`, oldest first."""
    return [study for study in store.manifest.studies if study.kind != Kind.GWAS]


def list_gwas(store: Store) -> list[StudyRecord]:
    """Return the GWAS of `store`, oldest first."""
    return [study for study in store.manifest.studies if study.kind == Kind.GWAS]


def _select_requested_studies(store: Store, study_ids: Collection[str]) -> list[StudyRecord]:
    """Return the GWAS in `study_ids`. Raise InputError for an unknown id or a QTL study."""
    kinds = {study.study_id: study.kind for study in store.manifest.studies}
    for study_id in study_ids:
        if study_id not in kinds:
            hint = _suggest_names(study_id, kinds)
            raise InputError(f"{store.location} has no study {study_id}.{hint}")
        if kinds[study_id] != Kind.GWAS:
            raise InputError(
                f"{study_id} contains QTLs, which are shown with the GWAS. Pass a GWAS to --study."
            )
    return [study for study in list_gwas(store) if study.study_id in study_ids]


def _select_traits(store: Store, studies: list[StudyRecord], traits: Collection[str]) -> Selection:
    """Return the `studies` that have one of `traits`. Raise InputError for an unknown trait."""
    keys = [key for study in studies for key in study.get_result_keys()]
    study_traits = read_study_traits(store.results, keys)
    signals = read_signals_with_traits(store.results, keys, study_traits)
    # A study without signals still has a trait.
    names = pd.concat([signals, study_traits.drop(signals["study_id"]).reset_index()])
    for trait in traits:
        if trait not in names["trait"].array:
            hint = _suggest_names(trait, names["trait"].unique())
            raise InputError(
                f"--trait {trait!r}: no selected GWAS of {store.location} has it.{hint}"
            )
    selected = names[names["trait"].isin(traits)]
    return Selection(
        [study for study in studies if study.study_id in selected["study_id"].array],
        sorted(selected["signal_id"].dropna()),
    )


def _suggest_names(name: str, names: Iterable[str]) -> str:
    suggestions = get_close_matches(name, sorted(names))
    return f" Did you mean {' or '.join(suggestions)}?" if suggestions else ""


def select_default_studies(store: Store, preferred_ids: Collection[str]) -> list[StudyRecord]:
    """Return as many GWAS as the limits allow, at least one: `preferred_ids`, then the newest."""
    all_gwas = list_gwas(store)
    ranked = sorted(all_gwas, key=lambda study: study.study_id in preferred_ids)[::-1]
    ranked = ranked[:MAX_STUDIES]
    if len(ranked) < 2:
        return ranked
    keys = [key for study in ranked for key in study.results.get("finemap", {}).values()]
    signals = store.results.read_frame(SIGNALS, keys, columns=["study_id"])
    signal_counts = signals["study_id"].value_counts()
    totals = signal_counts.reindex([study.study_id for study in ranked], fill_value=0).cumsum()
    selected_ids = {ranked[0].study_id, *totals.index[totals <= MAX_SIGNALS]}
    return [study for study in all_gwas if study.study_id in selected_ids]
