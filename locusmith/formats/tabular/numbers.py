"""Parse numbers with decimal commas or digit grouping, and p-values below 1e-308."""

import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from locusmith.array_types import Bools, Floats

_MISSING_SPELLINGS = ("", ".", "NA", "N/A", "#NA", "#N/A", "<NA>", "NaN", "-NaN", "NULL", "None")
MISSING_VALUES = sorted(
    {
        variant
        for spelling in _MISSING_SPELLINGS
        for variant in (spelling, spelling.lower(), spelling.upper(), spelling.title())
    }
    | {"\\N"}
)

# 1,234 may be a fraction or a thousand; 0,123 and 1,23 and 1,234e-5 can only be fractions.
_FRACTION = r"[-+]?(0?{0}\d+|\d+{0}(\d\d?|\d{{4,}})|\d{{4,}}{0}\d+|\d+{0}\d+[eE][-+]?\d+)"
_UNAMBIGUOUS_FRACTION = {mark: re.compile(_FRACTION.format(re.escape(mark))) for mark in ".,"}
_STANDARD_NUMBER = r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$"
_GROUPED = r"[-+]?[1-9]\d{{0,2}}([{0} '\xa0\u202f\u2019]\d{{3}})+({1}\d*)?"
_GROUPED_NUMBER = {
    ".": re.compile(_GROUPED.format(",", r"\.")),
    ",": re.compile(_GROUPED.format(".", ",")),
}
_GROUP_MARKS = {".": re.compile(r"[^-+\d.]"), ",": re.compile(r"[^-+\d,]")}
_AMBIGUOUS_COMMA = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_UNICODE_TO_ASCII = str.maketrans("\u2212\u2013⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "---0123456789")
# A margin above the smallest normal float64, 2.2e-308, below which precision is lost.
_UNDERFLOW_THRESHOLD = 1e-300
_TIMES_TEN = re.compile(r"\s*[x\xd7*]\s*10\^?")


class InvalidValueError(ValueError):
    """An invalid value at `row_index` of a column."""

    def __init__(self, row_index: int, cause: str) -> None:
        super().__init__(cause)
        self.row_index = row_index


def detect_decimal_mark(fields: list[str], separator: str) -> str | None:
    """Return the predominant decimal mark in `fields`, or None if it is ambiguous.

    Without evidence, a comma `separator` implies a decimal point.
    """
    point_count, comma_count = (
        sum(bool(_UNAMBIGUOUS_FRACTION[mark].fullmatch(field)) for field in fields) for mark in ".,"
    )
    if point_count or comma_count:
        return "," if comma_count > point_count else "."
    return "." if separator == "," else None


def parse_floats(text: pa.Array, decimal: str | None) -> Floats:
    """Parse `text` with the mark `decimal` (None if unknown). Nulls become NaN.

    Raises InvalidValueError for the first value that is not a number.
    """
    normalised = text
    if decimal == ",":
        # Points group digits here, so a value with one must fail the cast and take the slow path.
        normalised = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
    try:
        return normalised.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        is_standard = pc.match_substring_regex(normalised, _STANDARD_NUMBER)
    values = np.array(pc.if_else(is_standard, normalised, None).cast(pa.float64()))
    nonstandard_indices = np.flatnonzero(pc.invert(is_standard).fill_null(fill_value=False))
    for row_index, value in zip(
        nonstandard_indices.tolist(), text.take(nonstandard_indices).to_pylist(), strict=True
    ):
        values[row_index] = float(_normalise_number(value, row_index, decimal)) if value else np.nan
    return values


def may_underflow(p: ArrayLike) -> Bools:
    """Return a mask of the values of `p` that must be parsed from text to keep their magnitude."""
    return np.abs(p) < _UNDERFLOW_THRESHOLD


def parse_neg_log10_p(p: pa.Array, decimal: str | None) -> Floats:
    """Return -log10 of `p` (text or floats) without underflow. A p of 0 returns infinity."""
    is_parsed = p.type == pa.float64()
    text = p if is_parsed else p.cast(pa.string())
    values = np.asarray(p) if is_parsed else parse_floats(text, decimal)
    with np.errstate(divide="ignore", invalid="ignore"):
        neg_log10_p = np.where(values < 0, -np.inf, -np.log10(values))
    for row_index in (
        [] if is_parsed else np.flatnonzero((values >= 0) & may_underflow(values)).tolist()
    ):
        mantissa, _, exponent = (
            _normalise_number(text[row_index].as_py(), row_index, decimal).lower().partition("e")
        )
        if float(mantissa) > 0:
            neg_log10_p[row_index] = -math.log10(float(mantissa)) - float(exponent or 0)
    return neg_log10_p


def _normalise_number(value: str, row_index: int, decimal: str | None) -> str:
    """Return `value` in the syntax that `float` accepts."""
    # Missing only as numbers: in text, a dash is a strand or a sign.
    if value in ("-", "\u2013", "\u2014", "?", "NR"):
        return "nan"
    if decimal is None and _AMBIGUOUS_COMMA.fullmatch(value):
        raise InvalidValueError(row_index, "may have a decimal comma or a thousands separator")
    mark = decimal or ("," if _UNAMBIGUOUS_FRACTION[","].fullmatch(value) else ".")
    value = _TIMES_TEN.sub("e", value.translate(_UNICODE_TO_ASCII))
    if _GROUPED_NUMBER[mark].fullmatch(value):
        value = _GROUP_MARKS[mark].sub("", value)
    if mark == "," and "." in value and "e" not in value.lower():
        raise InvalidValueError(
            row_index, "has a decimal point, but the file's numbers have decimal commas"
        )
    value = value.replace(mark, ".")
    try:
        float(value.replace("_", "?"))
    except ValueError:
        raise InvalidValueError(row_index, "is not a number") from None
    return value
