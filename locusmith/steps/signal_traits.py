"""The trait of each study and of each signal. A file of credible sets can have many traits."""

from collections.abc import Collection

import pandas as pd

from locusmith.store.packs import Results
from locusmith.store.tables.coloc import IMPORTED_SETS
from locusmith.store.tables.finemap import SIGNALS
from locusmith.store.tables.study import STUDIES


def read_study_traits(results: Results, study_keys: Collection[str]) -> pd.Series:
    """Return the trait of each of `study_keys` by study_id. It defaults to the study's id."""
    studies = results.read_frame(STUDIES, study_keys, columns=["study_id", "trait"])
    return studies["trait"].fillna(studies["study_id"]).set_axis(studies["study_id"])


def read_signals_with_traits(
    results: Results, finemap_keys: Collection[str], study_traits: pd.Series
) -> pd.DataFrame:
    """Return the SIGNALS in `finemap_keys`, with a `trait` that defaults to `study_traits`."""
    signals = results.read_frame(SIGNALS, finemap_keys)
    imported = results.read_frame(IMPORTED_SETS, finemap_keys, columns=["signal_id", "trait"])
    set_traits = signals["signal_id"].map(imported.set_index("signal_id")["trait"]).astype("str")
    default_traits = signals["study_id"].map(study_traits).astype("str")
    return signals.assign(trait=set_traits.fillna(default_traits))
