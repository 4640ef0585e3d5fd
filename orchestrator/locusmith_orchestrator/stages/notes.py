"""Notes that planners store in place of a result, when a stage does not apply to a study."""

from locusmith.store.keys import compute_result_key
from locusmith.store.notes import Note, build_notes_frame
from locusmith.store.tables.study import NOTES
from locusmith_orchestrator.stages.base import WHOLE_GENOME, PlannedStudy, ResolvedResult
from locusmith_orchestrator.stages.names import StageName


def resolve_to_note(
    study: PlannedStudy, stage: StageName, note: Note, listed_stage: StageName | None = None
) -> ResolvedResult:
    """Return a result of `stage` that contains only `note`.

    `listed_stage` is the value of the note's `stage` column, if that differs from `stage`.
    The key covers the ingested study and `note.code`, which must together determine the text.
    """
    study_id = study.study_id
    return ResolvedResult(
        study_id,
        WHOLE_GENOME,
        compute_result_key(stage, study_id, study.key, note.code),
        lambda: {NOTES: build_notes_frame(study_id, (listed_stage or stage).value, [note])},
    )
