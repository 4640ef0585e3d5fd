"""Detect the header line, field separator and decimal mark of a text table."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from locusmith.formats.tabular.numbers import detect_decimal_mark

WHITESPACE = " "
_SEPARATORS = ("\t", ";", ",", "|", WHITESPACE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_WHITESPACE_FIELD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_IGNORED_IN_NAMES = re.compile(r"[^a-z0-9%]")


@dataclass(frozen=True)
class Dialect:
    """The physical format of a delimited text file."""

    names: tuple[str, ...]
    separator: str
    first_row: int  # number of lines before the first data row
    width: int  # fields per row, including trailing empty fields
    aligned: bool  # columns are padded with runs of whitespace, as in PLINK's output
    decimal: str | None  # the decimal mark; None if the sampled values are ambiguous


@lru_cache(2**14)
def normalise_column_name(name: str) -> str:
    """Return `name` in lower case, without whitespace or punctuation other than %."""
    return _IGNORED_IN_NAMES.sub("", name.lower())


def split_fields(line: str, separator: str) -> list[str]:
    """Split `line` at `separator` into unquoted, trimmed fields."""
    if '"' not in line:
        fields = line.split(None if separator == WHITESPACE else separator)
    elif separator == WHITESPACE:
        fields = [quoted or bare for quoted, bare in _WHITESPACE_FIELD.findall(line)]
    else:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [field.strip() for field in fields]


def is_blank_or_comment(fields: Sequence[str], width: int) -> bool:
    """Return whether `fields` is a blank or comment line.

    A line that starts with # is a data row if it has `width` fields and more than one is populated.
    """
    starts_with_hash = fields and fields[0].startswith("#")
    return not any(fields) or bool(
        starts_with_hash and (len(fields) != width or not any(fields[1:]))
    )


def detect_dialect(lines: list[str], expected: Collection[str], *, has_header: bool) -> Dialect:
    """Detect the dialect from the first `lines` of a file.

    `expected` lists column names that distinguish the header from a title line. Raises ValueError
    with the line number and the cause.
    """
    nonblank_lines = {
        index: line
        for index, line in enumerate(lines)
        if line.strip(' \t,;|"') and not line.startswith("##")
    }
    if not nonblank_lines:
        raise ValueError("line 1: the file is empty.")
    header_index, separator = _find_header_by_names(
        nonblank_lines, expected
    ) or _find_header_by_width(nonblank_lines, has_header=has_header)
    names = split_fields(nonblank_lines[header_index], separator)
    while has_header and not names[-1]:
        names.pop()
    for index, line in nonblank_lines.items():
        if (
            index < header_index
            and not line.startswith("#")
            and _is_data_row(split_fields(line, separator), names)
        ):
            raise ValueError(
                f"line {index + 1}: a data row precedes the header, line {header_index + 1}."
            )
    first_row = header_index + has_header
    data_lines = [
        line for index, line in nonblank_lines.items() if index >= first_row and line[0] != "#"
    ]
    if separator == "\t" and data_lines and "\t" not in data_lines[0] and len(names) > 1:
        separator = WHITESPACE  # tab-separated header, space-separated rows
    rows = [split_fields(line, separator) for line in data_lines]
    has_trailing_separators = rows and not any(rows[0][len(names) :])
    return Dialect(
        names=tuple(names),
        separator=separator,
        first_row=first_row,
        width=max(len(names), len(rows[0]) if has_trailing_separators else 0),
        aligned=separator == WHITESPACE
        and " ".join(nonblank_lines[header_index].split()) != nonblank_lines[header_index],
        decimal=detect_decimal_mark([field for row in rows for field in row[:50]], separator),
    )


def _find_header_by_names(
    lines: dict[int, str], expected: Collection[str]
) -> tuple[int, str] | None:
    """Return the line index and separator that match the most `expected` names."""
    expected_names = {normalise_column_name(name) for name in expected} - {""}
    best_match, max_count = None, 0
    for index, line in lines.items() if expected_names else ():
        for separator in [candidate for candidate in _SEPARATORS if candidate in line] or "\t":
            if separator == WHITESPACE and best_match and best_match[0] == index:
                break  # the spaces are inside names
            fields = split_fields(line, separator)
            if _count_numbers(fields[:50]) > 1 and best_match:
                return best_match  # reached the data rows
            match_count = len(expected_names.intersection(map(normalise_column_name, fields)))
            # A title or comment may list the columns too; the header is the later of the two.
            if match_count > max_count or (
                best_match
                and match_count == max_count
                and index > best_match[0]
                and match_count > 1
            ):
                best_match, max_count = (index, separator), match_count
    return best_match


def _find_header_by_width(lines: dict[int, str], *, has_header: bool) -> tuple[int, str]:
    """Return the index and separator of the first line that has the modal field count."""
    data_lines = [line for line in lines.values() if not line.startswith("#")] or [*lines.values()]
    for separator in _SEPARATORS:
        widths = Counter(len(split_fields(line, separator)) for line in reversed(data_lines))
        width = widths.most_common(1)[0][0]
        if width == 1:
            continue
        commented_header_index = None
        for index, line in lines.items():
            fields = split_fields(line, separator)
            if len(fields) < width or (sum(map(bool, fields)) < 2 and width > 2):
                continue
            if not line.startswith("#"):
                is_data_row = has_header and _count_numbers(fields)
                return (
                    commented_header_index
                    if is_data_row and commented_header_index is not None
                    else index,
                    separator,
                )
            commented_header_index = index
        return commented_header_index or 0, separator
    return next(index for index, line in lines.items() if line == data_lines[0]), "\t"


def _is_data_row(fields: list[str], names: list[str]) -> bool:
    return len(fields) == len(names) and _count_numbers(fields) > 1


def _count_numbers(fields: list[str]) -> int:
    return sum(_NUMBER.fullmatch(field) is not None for field in fields)
