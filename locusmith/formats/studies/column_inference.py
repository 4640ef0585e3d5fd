"""Complete and verify a mapping of columns with the evidence in a sample of the file's rows."""

import shlex
from collections.abc import Collection, Mapping

import pyarrow.compute as pc

from locusmith.errors import InputError
from locusmith.formats.layouts import Layout
from locusmith.formats.studies.cells import RowSample
from locusmith.formats.studies.column_names import (
    ALLELE_FIELDS,
    VARIANT_ID_PATTERN,
    NamedColumn,
    infer_fields,
    is_allele_part,
)
from locusmith.formats.studies.statistic_groups import (
    SIGNED_FIELDS,
    STATISTIC_FIELDS,
    Statistic,
    StatisticGroup,
    collect_statistics,
    find_analyses,
    has_opposite_signs,
)

# (counted allele, other allele) field pairs, in order of priority.
ALLELE_PAIRS = (("effect_allele", "other_allele"), ("a1", "a2"), ("alt", "ref"))
ID_FIELDS = ("rsid", "marker", "variant_id")
# The field of each allele's frequency, in order of priority.
FREQUENCY_FIELDS = {
    "effect_allele": "eaf",
    "a1": "a1_freq",
    "alt": "alt_freq",
    "other_allele": "other_freq",
    "a2": "a2_freq",
    "ref": "ref_freq",
}
_SIZE_FIELDS = ("n", "n_eff", "cases", "controls")
_MAX_LISTED_ANALYSES = 10
# Heuristics: by chance an allele column matches the first allele of half of the ids.
_MIN_ID_COUNT = 10
_MIN_REF_MATCH_FRACTION = 0.95

type Columns = dict[str, str]  # column reference by field


class ColumnInference:
    """Inference for one file. Errors do not include its path.

    `labels` has the name of each candidate column, by reference. `explicit_fields` were passed
    with --column, and `disabled_fields` are those that it set to none.
    """

    def __init__(
        self,
        sample: RowSample,
        labels: Mapping[str, str],
        layout: Layout,
        explicit_fields: Collection[str],
        disabled_fields: Collection[str],
    ) -> None:
        self._sample, self._labels, self._layout = sample, labels, layout
        self._explicit_fields, self._disabled_fields = explicit_fields, disabled_fields
        self._named_columns = infer_fields(labels, sample)

    def complete_variant_fields(self, columns: Columns) -> Columns:
        """Return `columns` with the missing position and allele fields that one column fits."""
        columns = dict(columns)
        has_alleles = any(columns.keys() >= set(pair) for pair in ALLELE_PAIRS)
        for field in ("chrom", "pos", *(() if has_alleles else ALLELE_FIELDS)):
            matches = self._find_unused(field, columns)
            if field not in columns and field not in self._layout.fields and len(matches) == 1:
                columns[field] = matches[0].column
        parts = [
            column for column in self._list_unused(columns) if is_allele_part(self._labels[column])
        ]
        has_effect_allele = "effect_allele" in (*columns, *self._explicit_fields)
        if len(parts) == 2 and has_effect_allele and not has_alleles:
            # The order of the pair is unknown, and irrelevant for finding the other allele.
            columns = dict(zip(("ref", "alt"), parts, strict=True)) | columns
        if not columns.keys() >= {"chrom", "pos"} and columns.keys().isdisjoint(ID_FIELDS):
            for field, pattern in ("rsid", r"^rs\d+$"), ("variant_id", VARIANT_ID_PATTERN):
                id_columns = [
                    column
                    for column in self._list_unused(columns)
                    if self._sample.matches_pattern(column, pattern)
                ]
                if len(id_columns) == 1:
                    columns[field] = id_columns[0]
        return columns

    def select_analysis(self, columns: Columns) -> Columns:
        """Return `columns` with the statistics, frequency and sample size of exactly one analysis.

        Raise InputError if the file has several, and neither its layout nor --column selects one.
        """
        explicit = {
            field: columns[field]
            for field in STATISTIC_FIELDS
            if field in self._explicit_fields and field in columns
        }
        if self._layout.selects_analysis and not explicit and columns.keys() & set(SIGNED_FIELDS):
            return columns
        for name in () if explicit else sorted(self._sample.repeated_names):
            if name in self._named_columns and self._named_columns[name].field in STATISTIC_FIELDS:
                raise InputError(f"it has several columns named {name}. Rename or delete one")
        statistics = [
            statistic
            for statistic in collect_statistics(
                self._sample, columns, self._named_columns, self._list_unused(columns), explicit
            )
            if statistic.field not in self._disabled_fields
        ]
        analyses = find_analyses(statistics)
        selected = self._filter_analyses(analyses, explicit)
        if len(selected) > 1:
            raise _build_several_analyses_error(selected)
        other_columns = {
            column
            for analysis in analyses
            if analysis not in selected
            for group in analysis
            for column in group.columns.values()
        }
        # A column whose name is uninformative may reveal an analysis, but its sign is not trusted.
        if not selected or selected[0][0].signed.qualifier is None:
            retained = {f: column for f, column in columns.items() if column not in other_columns}
            return self._add_auxiliary_fields(retained | explicit, frozenset())
        group = next(
            (
                candidate
                for candidate in selected[0]
                if candidate.signed.field != "z" and candidate.signed.column in explicit.values()
            ),
            selected[0][0],
        )
        selected_columns = {column for member in selected[0] for column in member.columns.values()}
        rejected = _find_rejected_columns(group, statistics, selected_columns, other_columns)
        retained = {field: column for field, column in columns.items() if column not in rejected}
        if group.signed.qualifier:
            retained.pop("direction", None)
        intervals = {
            statistic.field: statistic.column
            for statistic in statistics
            if statistic.field.startswith("ci_") and statistic.qualifier == group.signed.qualifier
        }
        columns = intervals | retained | group.columns | explicit
        return self._add_auxiliary_fields(columns, group.signed.qualifier or frozenset())

    def find_counted_column(self, columns: Columns) -> str | None:
        """Return the allele column that the file's evidence identifies as the effect allele.

        Return None if nothing contradicts the `effect_allele` of `columns`. Raise InputError if
        the evidence conflicts.
        """
        effect, other = (columns.get(field) for field in ALLELE_PAIRS[0])
        if not (effect and other):
            return None
        named_effects = (self._named_columns.get(columns.get(f, "")) for f in SIGNED_FIELDS)
        named = next(filter(None, named_effects), None)
        stated = columns.get(named.allele_field or "") if named else None
        # A documented layout or a name such as EA takes priority over the default of A1 or ALT.
        is_default = effect in (columns.get("a1"), columns.get("alt"))
        if self._layout.defines_effect_allele or not is_default:
            if named and stated not in (None, effect):
                raise _build_allele_error(f"{named.column} is named for {stated}", effect, other)
            return None
        if stated:
            return stated
        frequency_by_allele = {
            columns.get(allele_field): columns[field]
            for allele_field, field in FREQUENCY_FIELDS.items()
            if field in columns and field != "eaf"
        }
        if effect in frequency_by_allele:
            return None
        evidence = []
        if other in frequency_by_allele:
            evidence.append(f"the frequency {frequency_by_allele[other]} is that of {other}")
        # ALLELE0 and A0 state that the allele is coded as 0.
        if effect == columns.get("a1") and "0" not in other and self._is_ref(effect, columns):
            evidence.append(f"{effect} is always the reference allele")
        if len(evidence) == 1:
            raise _build_allele_error(evidence[0], effect, other)
        return other if evidence else None

    def _list_unused(self, columns: Columns) -> list[str]:
        used_columns = set(columns.values())
        return [column for column in self._labels if column not in used_columns]

    def _find_unused(self, field: str, columns: Columns) -> list[NamedColumn]:
        return [
            named
            for named in self._named_columns.values()
            if named.field == field and named.column not in columns.values()
        ]

    def _filter_analyses(
        self, analyses: list[list[StatisticGroup]], explicit: Columns
    ) -> list[list[StatisticGroup]]:
        """Return the `analyses` that the `explicit` columns, or else the layout, allow."""
        signed = {column for field, column in explicit.items() if field in SIGNED_FIELDS}
        if signed:
            analyses = [a for a in analyses if any(g.signed.column in signed for g in a)]
        elif self._layout.selects_analysis:
            analyses = [a for a in analyses if a[0].signed.is_default][:1] or analyses
        match_counts = [
            max(len(set(group.columns.values()) & set(explicit.values())) for group in analysis)
            for analysis in analyses
        ]
        max_count = max(match_counts, default=0)
        return [a for a, count in zip(analyses, match_counts, strict=True) if count == max_count]

    def _add_auxiliary_fields(self, columns: Columns, qualifier: frozenset[str]) -> Columns:
        """Add the frequencies and sample sizes that are named for an allele or for `qualifier`."""
        columns = dict(columns)
        has_frequency = not columns.keys().isdisjoint(FREQUENCY_FIELDS.values())
        for field in ("eaf", *_SIZE_FIELDS):
            if field in self._explicit_fields or field in self._disabled_fields:
                continue
            is_missing = not has_frequency if field == "eaf" else field not in columns
            candidates = self._find_unused(field, columns)
            matches = [named for named in candidates if qualifier and named.qualifier == qualifier]
            if not matches and is_missing:
                matches = [named for named in candidates if named.qualifier & qualifier]
                if field == "eaf" and not matches:
                    matches = [named for named in candidates if named.allele_field in columns]
                elif not matches:
                    matches = [named for named in candidates if not named.qualifier]
            targets = [
                FREQUENCY_FIELDS.get(named.allele_field or "", field) if field == "eaf" else field
                for named in matches
            ]
            if len(set(targets)) == len(targets):
                columns |= {
                    target: named.column for target, named in zip(targets, matches, strict=True)
                }
        return columns

    def _is_ref(self, allele_column: str, columns: Columns) -> bool:
        """Return whether `allele_column` equals the REF column, or else the ids' first allele."""
        get_text = self._sample.get_text
        references = [get_text(columns["ref"])] if "ref" in columns else []
        references += [
            pc.struct_field(pc.extract_regex(get_text(columns[field]), VARIANT_ID_PATTERN), "ref")
            for field in ID_FIELDS
            if field in columns
        ]
        alleles = pc.ascii_upper(get_text(allele_column))
        for reference in references:
            if len(reference) != len(alleles):
                continue  # a column beyond the sampled ones
            is_equal = pc.equal(pc.ascii_upper(reference), alleles)
            is_equal = is_equal.filter(pc.not_equal(reference, "")).drop_null()
            if len(is_equal) >= _MIN_ID_COUNT:
                return bool(pc.mean(is_equal).as_py() >= _MIN_REF_MATCH_FRACTION)
        return False


def _find_rejected_columns(
    group: StatisticGroup,
    statistics: list[Statistic],
    selected_columns: set[str],
    other_columns: set[str],
) -> set[str]:
    """Return the default columns among `statistics` that are not from the analysis of `group`.

    `selected_columns` are in the groups of that analysis, and `other_columns` in those of others.
    """
    rejected = set()
    for statistic in statistics:
        if not statistic.is_default or statistic.column in group.columns.values():
            continue
        is_outside = statistic.column not in selected_columns
        is_contradicted = (
            statistic.field in SIGNED_FIELDS
            and (statistic.values < 0).any()
            and has_opposite_signs(statistic.values, group.signed.values)
        )
        if (
            (is_outside and statistic.column in other_columns)
            or (is_outside and group.is_confirmed and is_contradicted)
            or (group.is_confirmed and not group.signed.is_default and statistic.field != "z")
            or (is_outside and group.is_confirmed and group.signed.qualifier)
        ):
            rejected.add(statistic.column)
    return rejected


def _build_several_analyses_error(analyses: list[list[StatisticGroup]]) -> InputError:
    options = [
        " ".join(
            f"--column {field}={shlex.quote(column)}" for field, column in best.columns.items()
        )
        for best, *_ in analyses[:_MAX_LISTED_ANALYSES]
    ]
    return InputError(
        f"it contains {len(analyses)} sets of statistics, which imply different z. Select one "
        f"with: {'; or '.join(options)}"
    )


def _build_allele_error(evidence: str, effect: str, other: str) -> InputError:
    return InputError(
        f"the effect allele is ambiguous: by convention it is {effect}, but {evidence}. Check the "
        f"study's documentation, and pass --column effect_allele={shlex.quote(effect)} or "
        f"--column effect_allele={shlex.quote(other)}"
    )
