"""The tables of a report that shows only some traits of its studies."""

from collections.abc import Collection, Iterable
from functools import cached_property

import pandas as pd

from locusmith.report.data.tables import ReportTables
from locusmith.store.manifest import StudyRecord
from locusmith.store.reader import Store
from locusmith.store.schema import Table


class TraitTables(ReportTables):
    """The tables of the GWAS in `studies`, restricted to the signals in `signal_ids`."""

    def __init__(
        self, store: Store, studies: list[StudyRecord], signal_ids: Collection[str]
    ) -> None:
        super().__init__(store, studies)
        self._signal_ids = list(signal_ids)

    def read_table(
        self,
        table: Table,
        columns: list[str] | None = None,
        studies: Iterable[StudyRecord] | None = None,
    ) -> pd.DataFrame:
        return self._select_signals(super().read_table(table, columns, studies))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self._select_signals(super().pairs)

    def _select_signals(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["signal_id"].isin(self._signal_ids)] if "signal_id" in rows else rows
