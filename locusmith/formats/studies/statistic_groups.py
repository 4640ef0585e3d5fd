"""Find the groups of mutually consistent effect, SE, z and p columns in a sample of rows.

A file may contain several analyses, such as each cohort's, or a marginal and a conditional one.
Each is a group that implies its own signed z.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from locusmith.array_types import Floats
from locusmith.formats.studies.cells import RowSample
from locusmith.formats.studies.column_names import NamedColumn
from locusmith.methods.pvalues import abs_z_from_neg_log10_p

SIGNED_FIELDS = ("beta", "odds_ratio", "score", "z")  # in order of preference
_SCALE_FIELDS = ("se", "variance")
_P_FIELDS = ("neg_log10_p", "p")
_INTERVAL_FIELDS = ("ci_lower", "ci_upper")
STATISTIC_FIELDS = (*SIGNED_FIELDS, *_SCALE_FIELDS, *_P_FIELDS, *_INTERVAL_FIELDS)

# Heuristics. An error is the difference of two z, relative to the larger of |z| and 1; for
# unrelated columns its median is about 0.5.
_MAX_MEDIAN_ERROR = 0.1  # for columns with one qualifier; allows rounding and genomic control
_MAX_MEDIAN_ERROR_ACROSS_QUALIFIERS = 0.02
_MAX_EQUIVALENT_ERROR = 0.2  # in _EQUIVALENT_FRACTION of the rows of two equivalent groups
_EQUIVALENT_FRACTION = 0.9
_MAX_OPPOSITE_SIGN_FRACTION = 0.2
_MIN_ROWS_ACROSS_QUALIFIERS = 5
# Bounds on the search in a wide table.
_MAX_PARTNER_COUNT = 12
_MAX_UNNAMED_COLUMN_COUNT = 30


@dataclass(frozen=True, eq=False)
class Statistic:
    """A column that may provide `field`."""

    column: str
    field: str
    qualifier: frozenset[str] | None  # None if only its values suggest `field`
    values: Floats  # log odds for an odds ratio, SE for a variance, and |z| for a p
    is_default: bool = False  # the layout's patterns or --column selected it


@dataclass(frozen=True, eq=False)
class StatisticGroup:
    """A signed column, and the columns that describe the same test."""

    signed: Statistic
    partners: tuple[Statistic, ...]
    is_confirmed: bool = False  # two independent sources of |z| agree

    @property
    def columns(self) -> dict[str, str]:
        """The group's column by field."""
        return {member.field: member.column for member in (self.signed, *self.partners)}

    def compute_z(self) -> Floats:
        """Return the signed z of the sampled rows; NaN where the group does not determine it."""
        if self.signed.field == "z":
            return self.signed.values
        for scale in _filter_by_field(self.partners, _SCALE_FIELDS):
            return self.signed.values / scale.values
        for p in _filter_by_field(self.partners, _P_FIELDS):
            return np.sign(self.signed.values) * p.values
        return np.full(len(self.signed.values), np.nan)


@np.errstate(all="ignore")
def collect_statistics(
    sample: RowSample,
    columns: Mapping[str, str],
    named_columns: Mapping[str, NamedColumn],
    unused_columns: Iterable[str],
    explicit_fields: Iterable[str],
) -> list[Statistic]:
    """Return every reading of a column as a statistic, starting with those in `columns` (by field).

    The other readings are of `unused_columns`: by name if in `named_columns`, or else by value.
    """
    explicit_columns = {columns.get(field) for field in explicit_fields}
    statistics = []
    for field in filter(columns.__contains__, STATISTIC_FIELDS):
        named = named_columns.get(columns[field]) if columns[field] in explicit_columns else None
        qualifier = named.qualifier if named else frozenset()
        if statistic := _read_statistic(sample, columns[field], field, qualifier):
            statistics.append(replace(statistic, is_default=True))
    unnamed_count = 0
    for column in unused_columns:
        named = named_columns.get(column)
        if named:
            fields = [named.field] if named.field in STATISTIC_FIELDS else []
        else:
            fields = _guess_fields(sample.get_numbers(column))
            unnamed_count += bool(fields)
        for field in fields if named or unnamed_count <= _MAX_UNNAMED_COLUMN_COUNT else ():
            qualifier_or_none = named.qualifier if named else None
            if statistic := _read_statistic(sample, column, field, qualifier_or_none):
                statistics.append(statistic)
    return statistics


@np.errstate(all="ignore")
def find_analyses(statistics: list[Statistic]) -> list[list[StatisticGroup]]:
    """Return the groups among `statistics`, clustered by analysis, each with its best group first.

    Values take priority over names: a column of a confirmed group is not given to another by name.
    """
    signed_columns = sorted(
        _filter_by_field(statistics, SIGNED_FIELDS), key=lambda s: SIGNED_FIELDS.index(s.field)
    )
    confirmed = {signed: _confirm_by_values(signed, statistics) for signed in signed_columns}
    groups = [group for group in confirmed.values() if group]
    used_columns = {column for group in groups for column in group.columns.values()}
    available = [s for s in statistics if s.column not in used_columns and s.qualifier is not None]
    for signed in _filter_by_field(available, ("beta", "odds_ratio", "z")):
        groups += _group_by_names(signed, available)
    groups.sort(
        key=lambda group: (
            group.signed.qualifier is None,
            group.signed.field == "z",
            not group.signed.is_default,
            not group.is_confirmed,
        )
    )
    has_default_p = any(p.is_default for p in _filter_by_field(statistics, _P_FIELDS))
    analyses: list[list[StatisticGroup]] = []
    for group in groups:
        for analysis in analyses:
            if _is_same_analysis(analysis[0], group, has_default_p=has_default_p):
                analysis.append(group)
                break
        else:
            analyses.append([group])
    return analyses


def has_opposite_signs(first: Floats, second: Floats) -> bool:
    """Return whether `first` and `second` differ in sign in more rows than rounding explains."""
    products = first * second
    return bool((products < 0).sum() > _MAX_OPPOSITE_SIGN_FRACTION * (np.abs(products) > 0).sum())


def _filter_by_field(statistics: Iterable[Statistic], fields: tuple[str, ...]) -> list[Statistic]:
    return [statistic for statistic in statistics if statistic.field in fields]


def _guess_fields(values: Floats | None) -> list[str]:
    """Return the fields that a column with no informative name may have, given its `values`."""
    if values is None or len(np.unique(values[np.isfinite(values)])) < _MIN_ROWS_ACROSS_QUALIFIERS:
        return []
    if (values < 0).any():
        return ["beta", "z"] if (values > 0).any() else []
    return ["se"] if (values > 1).any() else ["se", "p"]


def _read_statistic(
    sample: RowSample, column: str, field: str, qualifier: frozenset[str] | None
) -> Statistic | None:
    values = sample.get_numbers(column, neg_log10=field == "p")
    if values is None:
        return None
    if field in _P_FIELDS:
        values = abs_z_from_neg_log10_p(np.abs(values))
    elif field == "odds_ratio":
        values = np.log(values)
    elif field == "variance":
        values = np.sqrt(values)
    # An effect that was rounded to 0 has no sign.
    is_usable = np.isfinite(values) & ((values != 0) | (field in _P_FIELDS))
    return Statistic(column, field, qualifier, np.where(is_usable, values, np.nan))


def _compute_errors(z: Floats, reference_z: Floats) -> Floats:
    errors = np.abs(z - reference_z) / np.maximum(np.abs(reference_z), 1)
    return errors[np.isfinite(errors)]


def _confirm_by_values(signed: Statistic, statistics: list[Statistic]) -> StatisticGroup | None:
    """Return the group in which `signed`, divided by an SE unless it is a z, matches a p or z."""
    if signed.field == "z" and not (signed.values < 0).any():
        return None  # |z| provides no sign
    qualifier = signed.qualifier or frozenset()

    def select_partners(fields: tuple[str, ...]) -> list[Statistic]:
        partners = [s for s in _filter_by_field(statistics, fields) if s.column != signed.column]
        partners.sort(key=lambda s: (s.qualifier is None, len(qualifier ^ (s.qualifier or set()))))
        return partners[:_MAX_PARTNER_COUNT]

    combinations: Iterable[tuple[Statistic, ...]]
    if signed.field == "z":
        combinations = product(select_partners(_P_FIELDS))
    else:
        combinations = product(select_partners(_SCALE_FIELDS), select_partners((*_P_FIELDS, "z")))
    best_partners, min_error = None, _MAX_MEDIAN_ERROR_ACROSS_QUALIFIERS
    for partners in combinations:
        if len({partner.column for partner in partners}) < len(partners):
            continue
        z = signed.values if signed.field == "z" else signed.values / partners[0].values
        errors = _compute_errors(np.abs(z), np.abs(partners[-1].values))
        if not len(errors):
            continue
        error = float(np.median(errors))
        if signed.qualifier is not None and all(s.qualifier == qualifier for s in partners):
            if error <= _MAX_MEDIAN_ERROR:
                best_partners = partners
                break
        elif error < min_error and len(errors) >= _MIN_ROWS_ACROSS_QUALIFIERS:
            # Partners are in order of similarity, so a later one must fit clearly better.
            best_partners, min_error = partners, error / 2
    if best_partners is None:
        return None
    # A z column forms its own group, so that its sign is compared with the effect's.
    members = tuple(partner for partner in best_partners if partner.field != "z")
    return StatisticGroup(signed, members, is_confirmed=True)


def _group_by_names(signed: Statistic, available: list[Statistic]) -> Iterator[StatisticGroup]:
    """Yield each group that `signed` forms with the `available` columns of its qualifier.

    If no SE or p has that qualifier, one without a qualifier is used.
    """
    if signed.field == "z" and (signed.values > 0).any() and not (signed.values < 0).any():
        return

    def select_partners(fields: tuple[str, ...]) -> list[Statistic]:
        candidates = _filter_by_field(available, fields)
        matches = [candidate for candidate in candidates if candidate.qualifier == signed.qualifier]
        return matches or [candidate for candidate in candidates if not candidate.qualifier]

    scales, p_values = select_partners(("se",)), select_partners(_P_FIELDS)
    if signed.field == "z":
        yield StatisticGroup(signed, tuple(p_values[:1]))
    elif scales:
        yield from (StatisticGroup(signed, (scale, *p_values[:1])) for scale in scales)
    elif p_values:
        yield from (StatisticGroup(signed, (p,)) for p in p_values)
    elif bounds := select_partners(_INTERVAL_FIELDS):
        yield StatisticGroup(signed, tuple(bounds))


def _is_same_analysis(
    first: StatisticGroup, second: StatisticGroup, *, has_default_p: bool
) -> bool:
    signed, other_signed = first.signed, second.signed
    if (
        signed is not other_signed
        and signed.is_default
        and other_signed.is_default
        and has_default_p
    ):
        # Harmonisation compares their sizes with p in every row.
        return not has_opposite_signs(signed.values, other_signed.values)
    is_named = signed.qualifier is not None and other_signed.qualifier is not None
    has_shared_column = not set(first.columns.values()).isdisjoint(second.columns.values())
    if is_named and signed.field == other_signed.field and not has_shared_column:
        return False  # a conditional analysis equals the marginal one far from its variants
    errors = _compute_errors(first.compute_z(), second.compute_z())
    if not len(errors):
        return signed.qualifier == other_signed.qualifier and not has_opposite_signs(
            signed.values, other_signed.values
        )
    return bool((errors <= _MAX_EQUIVALENT_ERROR).mean() >= _EQUIVALENT_FRACTION)
