"""Infer the field of a column from the words of its name, and confirm it with its values.

`inv_var_meta_beta` has the field `beta` and the qualifier {inv, var, meta}. Columns that belong to
one analysis usually share a qualifier.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from locusmith.formats.layouts import FIELDS
from locusmith.formats.studies.cells import RowSample
from locusmith.genome.variants import MAX_POSITION

ALLELE_FIELDS = ("other_allele", "effect_allele", "a1", "a2", "alt", "ref")
# 1:12345, chr1_12345_A_G_b38, 1-12345-A-G and 1:12345[b37]A,G.
VARIANT_ID_PATTERN = (
    r"^(?i:chr)?(?P<chrom>\d\d?|[XYxy]|MT?)[_:-](?P<pos>\d{1,9})(?:$|[^\d])(?:b3[78]\])?"
    r"(?:(?P<ref>[ACGTacgt]+)[_:/,>-](?P<alt>[ACGTacgt]+)(?:$|[_:]))?"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_MAX_WORD_COUNT = 12
# The patterns that extend FIELDS, by field in order of priority. They are too vague to be used
# without values that confirm them.
_EXTRA_PATTERNS = {
    "eaf": "aaf frequencies",
    **dict.fromkeys(ALLELE_FIELDS, ""),
    "chrom": "",
    "pos": "beg",
    "se": "sd sqrtv sqrtvstat",
    "ci_lower": "lower 95l lci",
    "ci_upper": "upper 95u uci",
    "neg_log10_p": "",
    "p": "",
    "z": "",
    "beta": "est effsize coef coefficient",
    "odds_ratio": "",
    "score": "score ustat",
    "variance": "var variance",
    "n_eff": "",
    "cases": "",
    "controls": "",
    "n": "ns nobs ninformative",
}
_TEXT_PATTERNS = dict.fromkeys(ALLELE_FIELDS, "^(?i:[ACGT]+|[ID])$")
_TEXT_PATTERNS["chrom"] = r"^(?i:chr)?(0?[1-9]|1\d|2[0-6]|[XYxy]|MT?)(\.0)?$"
_VALUE_RANGES = {
    **dict.fromkeys(["eaf", "p"], (0, 1)),
    **dict.fromkeys(["se", "variance", "odds_ratio", "n", "n_eff"], (0, np.inf)),
    **dict.fromkeys(["cases", "controls"], (0, np.inf)),
    "pos": (1, MAX_POSITION),
}
# A qualifier with one of these words describes another quantity than the field.
_TEST_WORDS = "het heterogeneity hwe q fdr bonf bonferroni perm cov miss"
_SITE_WORDS = (
    "gene probe tss phenotype trait cpg end dist distance lead index hg18 b36 ncbi36 build36"
)
_EXCLUDED_WORDS = {
    **dict.fromkeys(["se", "neg_log10_p", "p", "z", "beta", "score", "variance"], _TEST_WORDS),
    **dict.fromkeys(["chrom", "pos", *ALLELE_FIELDS], _SITE_WORDS),
    "eaf": "se min max minor diff case cases control controls ctrl gnomad hrc hapmap kg",
    "n": "miss studies study cohorts dataset datasets ref het alt",
}


@dataclass(frozen=True)
class NamedColumn:
    """A column whose name and sampled values both fit `field`."""

    column: str
    field: str
    qualifier: frozenset[str]  # the other words of the name
    allele_field: str | None = None  # the allele that the name refers to, as in `beta_A2`


def label_columns(header: list[str], sample: RowSample) -> dict[str, str]:
    """Return the name to match against patterns, by column reference.

    A column of compound cells is replaced by its parts: `OR (95% CI)` by `OR`, `ci lower` and
    `ci upper`, and `EA/NEA` by `EA` and `NEA`.
    """
    sampled_names = set(sample.names)
    labels: dict[str, str] = {}
    for name in header:
        parts = _label_parts(name, sample) if name in sampled_names else []
        labels |= {f"{name}[{number}]": label for number, label in enumerate(parts, 1) if label}
        if not parts:
            labels[name] = name
    return labels


def is_allele_part(label: str) -> bool:
    """Return whether `label` is that of a part of a column such as `alleles`, of unstated order."""
    return "alleles" in _split_words(label) and label.endswith((" 1", " 2"))


def infer_fields(labels: Mapping[str, str], sample: RowSample) -> dict[str, NamedColumn]:
    """Return the columns among `labels` (see `label_columns`) that fit a field, by reference."""
    named_columns = {}
    for column, label in labels.items():
        words = _split_words(label)
        for field in _EXTRA_PATTERNS:
            qualifier = _remove_field_words(words, field)
            if qualifier is None or not _has_valid_values(column, field, sample):
                continue
            if not _is_excluded(qualifier, field):
                if field in ("se", "variance", "ci_lower", "ci_upper", "p", "z"):
                    qualifier = _remove_effect_words(qualifier)
                named_columns[column] = NamedColumn(
                    column, field, frozenset(qualifier), _find_allele_field(words)
                )
            break
    return named_columns


def _label_parts(name: str, sample: RowSample) -> list[str]:
    """Return a label for each part of the cells of `name`, or [] if they are not compound."""
    if len(halves := name.split("/")) == 2:
        fields = [_find_allele_field(_split_words(f"{half} allele")) for half in halves]
        if all(fields) and sample.count_parts(name) == 2:
            return [str(field) for field in fields]
    words = _split_words(name)
    if "alleles" in words and sample.count_parts(name) == 2:
        return [f"{name} 1", f"{name} 2"]
    is_effect = any(
        _remove_field_words(words, field) is not None for field in ("beta", "odds_ratio")
    )
    if not (is_effect or "ci" in words) or (part_count := sample.count_parts(name)) == 1:
        return []
    if part_count == 2 and "se" in words:
        effect_words = [word for word in words if word != "se"]
        return [" ".join(effect_words), " ".join(["se", *_remove_effect_words(effect_words)])]
    effect_words = [word for word in words if word not in ("ci", "95")]
    qualifier = _remove_effect_words(effect_words)
    # Only a 95% interval is converted to a standard error.
    is_95 = not {"90", "99"} & set(words)
    bounds = [" ".join([bound, *qualifier]) * is_95 for bound in ("ci lower", "ci upper")]
    if part_count == 3:
        return [" ".join(effect_words), *bounds]
    return bounds if "ci" in words else [name]


def _split_words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)][:_MAX_WORD_COUNT]


@cache
def _compile_field_pattern(field: str) -> re.Pattern[str]:
    return re.compile("|".join(f"{FIELDS[field]} {_EXTRA_PATTERNS[field]}".split()))


def _remove_field_words(words: list[str], field: str) -> list[str] | None:
    """Return `words` without their longest run that names `field`, or None if none does."""
    pattern = _compile_field_pattern(field)
    for length in range(len(words), 0, -1):
        for start in range(len(words) - length + 1):
            if pattern.fullmatch("".join(words[start : start + length])):
                return words[:start] + words[start + length :]
    return None


def _remove_effect_words(words: list[str]) -> list[str]:
    """Return `words` without the name of an effect, so that `Est.SE` pairs with `Est`."""
    for field in ("beta", "odds_ratio", "score"):
        if (remainder := _remove_field_words(words, field)) is not None:
            return remainder
    return words


def _find_allele_field(words: list[str]) -> str | None:
    fields = (field for field in ALLELE_FIELDS if _remove_field_words(words, field) is not None)
    return next(fields, None)


def _is_excluded(qualifier: list[str], field: str) -> bool:
    if field == "se" and "or" in qualifier and "log" not in qualifier:
        return True  # the SE of an odds ratio is not that of its logarithm
    words = {*qualifier, *map("".join, pairwise(qualifier))}
    return not words.isdisjoint(_EXCLUDED_WORDS.get(field, "").split())


def _has_valid_values(column: str, field: str, sample: RowSample) -> bool:
    if field in _TEXT_PATTERNS:
        return sample.matches_pattern(column, _TEXT_PATTERNS[field])
    values = sample.get_numbers(column)
    if values is None:
        return False
    values = values[~np.isnan(values)]
    if field == "pos" and not (len(values) and (values == np.floor(values)).all()):
        return False
    minimum, maximum = _VALUE_RANGES.get(field, (-np.inf, np.inf))
    return bool(((minimum <= values) & (values <= maximum)).all())
