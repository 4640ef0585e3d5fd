"""The output of `locusmith harmonise`."""

import sys
from pathlib import Path
from typing import Any

from locusmith.formats.tabular.tsv import write_tsv
from locusmith.ingest.study_qc import build_study_row
from locusmith_orchestrator.cli.output.studies import describe_study
from locusmith_orchestrator.console import print_messages
from locusmith_orchestrator.harmonising import build_variant_table, harmonise_studies


def print_harmonised_file(path: Path, options: dict[str, Any]) -> None:
    """Print the variants of `path` as TSV, and each study's QC summary to standard error."""
    has_panel = bool(options.get("ld"))
    for index, (study, harmonised) in enumerate(harmonise_studies(path, options)):
        print_messages(*describe_study(build_study_row(study, harmonised.qc), has_panel=has_panel))
        print_messages(*(f"  {note.text}" for note in harmonised.notes))
        write_tsv(build_variant_table(study, harmonised), sys.stdout, header=index == 0)
