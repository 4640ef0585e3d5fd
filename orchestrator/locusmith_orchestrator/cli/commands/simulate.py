"""`simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from locusmith.settings.simulate import SIZES, SimulationSettings, Size
from locusmith_orchestrator.cli.flags import add_flags
from locusmith_orchestrator.console import print_messages

app = typer.Typer()


@app.command("simulate")
@add_flags(SimulationSettings)
def simulate_input_files(
    out: Annotated[Path, typer.Argument(help="A new or empty directory.")],
    size: Annotated[
        Size, typer.Option(help="Sets the defaults of the other options.")
    ] = Size.SMALL,
    **options: Any,
) -> None:
    """Write a simulated dataset with its ground truth, and a studies.yaml that runs it."""
    from locusmith.settings.validation import validate_settings
    from locusmith.simulate.files import write_dataset

    overrides = {name: value for name, value in options.items() if value is not None}
    write_dataset(validate_settings(SimulationSettings, SIZES[size] | overrides), out)
    print_messages(
        f"Wrote a simulated dataset, with its ground truth in {out / 'truth.tsv'}. To run it:"
    )
    print_messages(f"  locusmith run --config {out / 'studies.yaml'} --out {out / 'store'}")
