"""Messages for the user. They go to standard error, so that standard output contains only data."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from locusmith.report.writer import Report


def print_messages(*lines: str) -> None:
    """Write each of `lines` to standard error."""
    sys.stderr.writelines(f"{line}\n" for line in lines)


def print_report_location(report: Report) -> None:
    """Print where `report` was written, and whether it omits any GWAS."""
    print_messages(f"The report is {report.location}")
    if report.location.startswith("s3://"):
        print_messages("  Copy its entire directory to a local disk to open it.")
    if report.shown_gwas_count < report.stored_gwas_count:
        print_messages(
            f"  It shows {report.shown_gwas_count:,} of the store's "
            f"{report.stored_gwas_count:,} GWAS. "
            "`locusmith report STORE --study ID` selects others."
        )
