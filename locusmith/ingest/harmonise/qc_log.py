"""The record of the exclusions and notes of one study's harmonisation."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from locusmith.array_types import Bools
from locusmith.ingest.exclusions import ExclusionReason, format_counts
from locusmith.ingest.harmonise import thresholds
from locusmith.ingest.harmonise.columns import Column, VariantColumns
from locusmith.ingest.note_codes import IngestNoteCode
from locusmith.store.notes import Note

_HIT_COLUMNS: tuple[Column, ...] = ("chrom", "pos", "rsid", "z", "trait")


@dataclass
class QcLog:
    """Rows are removed only through `exclude_rows`, so every row read is used or counted."""

    min_mac: int  # the study's threshold, which the text of LOW_MAC quotes
    exclusion_counts: Counter[ExclusionReason] = field(default_factory=Counter)
    excluded_hits: list[pd.DataFrame] = field(default_factory=list)  # genome-wide significant
    hit_counts: Counter[ExclusionReason] = field(default_factory=Counter)  # of `excluded_hits`
    notes: list[Note] = field(default_factory=list)

    def add_note(self, code: IngestNoteCode, text: str) -> None:
        self.notes.append(Note(code, text))

    def exclude_rows(
        self,
        variants: VariantColumns,
        masks: Mapping[ExclusionReason, Bools],
        *,
        record_hits: bool = True,
    ) -> None:
        """Remove the rows in `masks` from `variants`, counting each under its first reason.

        If `record_hits` is true, the significant rows among them are added to `excluded_hits`.
        """
        is_retained = np.ones(len(variants), bool)
        for reason, mask in masks.items():
            indices = np.flatnonzero(mask & is_retained)
            if not len(indices):
                continue
            is_retained[indices] = False
            self.exclusion_counts[reason] += len(indices)
            hit_indices = indices[np.abs(variants["z"][indices]) > thresholds.SIGNIFICANT_Z]
            if record_hits and len(hit_indices):
                self.hit_counts[reason] += len(hit_indices)
                hits = pd.DataFrame({name: variants[name][hit_indices] for name in _HIT_COLUMNS})
                self.excluded_hits.append(
                    hits.assign(reason=self._format_reason(reason), reason_code=reason.value)
                )
        if not is_retained.all():
            variants.select_rows(is_retained)

    def format_exclusions(self) -> str:
        """Return the `set_aside_reasons` text of the study."""
        return format_counts(
            {self._format_reason(reason): count for reason, count in self.exclusion_counts.items()}
        )

    def _format_reason(self, reason: ExclusionReason) -> str:
        return reason.text.format(min_mac=self.min_mac)
