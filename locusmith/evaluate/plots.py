"""Shared plot components. Colours are from the Okabe-Ito palette, and paired with markers."""

from collections.abc import Iterable
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#999999"
_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_MARKERS = "osD^vP*X<>h"
_MAX_HEIGHT_INCHES = 60
_MAX_LABEL_LENGTH = 40
_MAX_ANNOTATED_HEATMAP_ROWS = 14


def create_figure(
    row_count: int, column_count: int, width_inches: float, height_inches: float
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a grid of subplots, and its axes in row-major order."""
    figure = Figure((width_inches, min(height_inches, _MAX_HEIGHT_INCHES)), layout="constrained")
    subplots = list(figure.subplots(row_count, column_count, squeeze=False).flat)
    for axes in subplots:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, subplots


def escape_label(name: object) -> str:
    """Truncate and escape `name`: Matplotlib parses $...$ as math, and hides a leading "_"."""
    return str(name)[:_MAX_LABEL_LENGTH].replace("$", r"\$").lstrip("_")


def assign_styles(names: Iterable[str]) -> dict[str, tuple[str, str]]:
    """Return a (colour, marker) pair for each of `names`."""
    return dict(zip(names, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))


def plot_forest(
    table: pd.DataFrame,
    group_column: str,
    value_column: str,
    axis_label: str,
    null_value: float,
    *,
    log_scale: bool = False,
) -> Figure:
    """Plot `value_column` for each `method` of `table`, in one band per value of `group_column`.

    The optional columns `low` and `high` are drawn as intervals, and `null_value` as a line.
    """
    groups, methods = pd.Index(table[group_column].unique()), table["method"].unique()
    figure, (axes,) = create_figure(1, 1, 8, 1.6 + len(groups) * (0.16 * len(methods) + 0.14))
    values = table.reindex(columns=[value_column, "low", "high"]).astype(float)
    values = values.reset_index(drop=True)
    finite = values.where(np.isfinite(values) & ((values > 0) | (not log_scale)))
    if log_scale:
        # Intervals that include 0 or infinity are clipped to the axis limits.
        x_min = np.fmin(finite.min().min(), null_value) / 1.5
        x_max = np.fmax(finite.max().max(), null_value) * 1.5
        values = values.clip(x_min, x_max)
        axes.set(xscale="log", xlim=(x_min, x_max))
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:g}")
    for index, (method, (colour, marker)) in enumerate(assign_styles(methods).items()):
        mask = (table["method"] == method).to_numpy()
        y_offset = 0.8 * ((index + 0.5) / len(methods) - 0.5)
        y = groups.get_indexer(pd.Index(table[group_column][mask])) + y_offset
        axes.hlines(y, values["low"][mask], values["high"][mask], colour, linewidth=1.2)
        x = finite[value_column][mask]
        axes.plot(x, y, marker, color=colour, markersize=5, label=escape_label(method))
    for band in range(0, len(groups), 2):
        axes.axhspan(band - 0.5, band + 0.5, color="#F2F2F2", zorder=0)
    axes.axvline(null_value, color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(groups)), list(map(escape_label, groups)))
    if "low" in table:
        axis_label += ", with 95% interval"
    axes.set(xlabel=axis_label, ylim=(len(groups) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=min(len(methods), 4), frameon=False)
    return figure


def plot_heatmap(
    values: pd.DataFrame, cell_labels: pd.DataFrame, colourbar_label: str, *, signed: bool
) -> Figure:
    """Plot the square matrix `values`: correlations if `signed`, otherwise fractions.

    A small matrix is annotated with `cell_labels`, which has the same shape.
    """
    is_annotated = len(values) <= _MAX_ANNOTATED_HEATMAP_ROWS
    side_inches = min(3 + len(values) * (0.55 if is_annotated else 0.16), _MAX_HEIGHT_INCHES / 2)
    figure, (axes,) = create_figure(1, 1, side_inches + 1, side_inches)
    matrix = values.to_numpy(float)
    image = axes.imshow(matrix, "PuOr_r" if signed else "Blues", vmin=-int(signed), vmax=1)
    names = list(map(escape_label, values.index))
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    for row, column in np.argwhere(~np.isnan(matrix) & is_annotated):
        colour = "white" if abs(matrix[row, column]) > 0.6 else "black"
        text = str(cell_labels.iat[row, column])
        axes.text(column, row, text, ha="center", va="center", c=colour, size=8)
    figure.colorbar(image, label=colourbar_label, shrink=0.7)
    return figure
