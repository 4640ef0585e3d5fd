"""Messages about a study that are stored with its results."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from locusmith.store.tables.study import NOTES


@dataclass(frozen=True)
class Note:
    """A stable `code` for programs and a `text` for users. Behaviour never depends on `text`."""

    code: StrEnum  # each stage declares its own enum
    text: str


def build_notes_frame(study_id: str, stage: str, notes: Iterable[Note]) -> pd.DataFrame:
    """Return `notes` as rows of the NOTES table."""
    return NOTES.build_frame(
        [
            {"study_id": study_id, "stage": stage, "text": note.text, "code": note.code.value}
            for note in notes
        ]
    )
