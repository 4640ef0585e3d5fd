"""The result type of every analysis."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from locusmith.errors import InputError
from locusmith.formats.tabular.tsv import write_tsv


@dataclass(frozen=True)
class Evaluation:
    tables: dict[str, pd.DataFrame]  # by file stem; the first is the main table, and names the plot
    figure: Figure
    notes: list[str]  # printed to stderr, never stored

    @property
    def table(self) -> pd.DataFrame:
        """The main table."""
        return next(iter(self.tables.values()))

    def write(self, output_directory: Path, input_paths: Collection[Path] = ()) -> list[Path]:
        """Write each table as TSV and the figure as PNG, and return the paths.

        Raise InputError if a table would overwrite one of `input_paths`.
        """
        table_paths = [output_directory / f"{name}.tsv" for name in self.tables]
        plot_path = table_paths[0].with_suffix(".png")
        resolved_inputs = {path.resolve() for path in input_paths}
        if conflicts := {path.resolve() for path in table_paths} & resolved_inputs:
            raise InputError(
                f"{conflicts.pop()} is an input, and would be overwritten. Pass another --out."
            )
        try:
            output_directory.mkdir(parents=True, exist_ok=True)
            for path, table in zip(table_paths, self.tables.values(), strict=True):
                with path.open("w", encoding="utf-8") as file:
                    write_tsv(table, file)
            self.figure.savefig(plot_path, dpi=150)
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be written: {error.strerror}.") from None
        return [*table_paths, plot_path]
