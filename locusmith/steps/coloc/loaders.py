"""Reads the inputs of colocalisation from the store. The other modules here take only tables."""

from collections.abc import Collection, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from locusmith.steps.coloc.profiles import (
    EVIDENCE_COLUMNS,
    IMPORTED_SET_COLUMNS,
    MEMBER_COLUMNS,
    SIGNAL_COLUMNS,
    STUDY_COLUMNS,
    build_profiles,
    build_signal_metadata,
)
from locusmith.store.keys import RESULT_KEY
from locusmith.store.packs import Results
from locusmith.store.schema import Table
from locusmith.store.tables.coloc import IMPORTED_SETS
from locusmith.store.tables.finemap import (
    BAYES_FACTORS,
    CREDIBLE_SETS,
    SIGNALS,
    WHOLE_LOCUS_FACTORS,
)
from locusmith.store.tables.study import STUDIES


def load_signal_metadata(
    results: Results, keys: list[str], chroms: Collection[str] | None = None
) -> pd.DataFrame:
    """Return the SIGNAL_METADATA frame of the signals on `chroms` (default: all).

    `keys` are the result keys of both the fine-mapping results and their studies.
    """
    return build_signal_metadata(
        results.read_frame(SIGNALS, keys, chroms=chroms, columns=SIGNAL_COLUMNS),
        results.read_frame(STUDIES, keys, columns=STUDY_COLUMNS),
        results.read_frame(IMPORTED_SETS, keys, chroms=chroms, columns=IMPORTED_SET_COLUMNS),
    )


def load_profiles(results: Results, signals: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the PROFILED_SIGNALS frame for SIGNAL_METADATA `signals`, and their sets' members."""
    members = read_signal_rows(results, CREDIBLE_SETS, signals, MEMBER_COLUMNS)
    members = members.sort_values(["signal_id", "rank"], ignore_index=True)
    bayes_factors, whole_locus_factors = (
        read_signal_rows(results, table, signals, ["signal_id", *EVIDENCE_COLUMNS])
        for table in (BAYES_FACTORS, WHOLE_LOCUS_FACTORS)
    )
    return build_profiles(signals, members, bayes_factors, whole_locus_factors), members


def read_signal_rows(
    results: Results, table: Table, signals: pd.DataFrame, columns: Sequence[str]
) -> pd.DataFrame:
    """Return `columns` of the rows of `table` for `signals`, which have a `result_key` column."""
    signal_ids = pa.array(signals["signal_id"], pa.string())
    matches = results.read_arrow(
        table,
        signals[RESULT_KEY].unique(),
        chroms=set(signals["chrom"].unique()),
        columns=columns,
        where=lambda batch: pc.is_in(batch["signal_id"], signal_ids),
    )
    frame: pd.DataFrame = matches.select(list(columns)).to_pandas()
    return frame
