"""The --score option: the source of a method's scores, and the rule that calls genes from them."""

import re
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from locusmith.errors import InputError
from locusmith.evaluate.id_matching import IdMatcher, format_examples
from locusmith.formats.evaluation.external_scores import read_gene_score
from locusmith.settings.validation import validate_settings

_LOW_IS_BEST_PATTERN = re.compile(
    r"(^|[^a-z])(p|q|padj|fdr|rank|[pq].?val(ue)?|dist(ance)?)($|[^a-z])"
)
_LOGARITHM_PATTERN = re.compile(r"(^|[^a-z]|neg|minus|m)log")


@dataclass(frozen=True)
class ScoreSpec:
    """A parsed --score value: SOURCE[,OPTION=VALUE...]. The other fields are the options."""

    source: str  # a column of the input, or a file
    name: str | None = None
    column: str | None = None  # of a file
    best: Literal["high", "low"] | None = None
    threshold: float | None = None
    calls: Literal["best", "all"] = "best"
    study: str | None = None

    @classmethod
    def parse(cls, text: str) -> ScoreSpec:
        source, *assignments = re.split(r",(?=\s*\w+=)", text)
        pairs = (assignment.partition("=") for assignment in assignments)
        options = {key.strip(): value for key, _, value in pairs}
        allowed_keys = [field.name for field in fields(cls)[1:]]
        if invalid_keys := options.keys() - set(allowed_keys):
            raise InputError(
                f"--score {text}: {invalid_keys.pop()} is not one of {', '.join(allowed_keys)}."
            )
        spec = validate_settings(cls, options | {"source": source})
        if spec.calls == "all" and spec.threshold is None:
            raise InputError(f"--score {text}: calls=all requires threshold=VALUE.")
        return spec

    @property
    def is_file(self) -> bool:
        return Path(self.source).is_file()

    @property
    def method(self) -> str:
        stem = Path(self.source).name.partition(".")[0] if self.is_file else self.source
        return self.name or self.column or stem

    @property
    def sign(self) -> int:
        """The factor that makes high values best."""
        return -1 if self.best == "low" else 1

    def infer_direction(self, column: str) -> ScoreSpec:
        """Return a copy with `best` set: by default, low if `column` is a p, rank or distance."""
        name = column.lower()
        is_low_best = _LOW_IS_BEST_PATTERN.search(name) and not _LOGARITHM_PATTERN.search(name)
        return replace(self, best=self.best or ("low" if is_low_best else "high"))

    def call_genes(self, values: pd.Series, signal_indices: pd.Series) -> pd.Series:
        """Return the mask of prioritised genes, from `values` already multiplied by `sign`.

        All genes that tie for a signal's best value are called, unless all of its genes tie and
        there is no threshold.
        """
        by_signal = values.groupby(signal_indices)
        is_best = values == by_signal.transform("max")
        if self.threshold is not None:
            return (values > self.sign * self.threshold) & (is_best | (self.calls == "all"))
        is_only_gene = by_signal.transform("count") == 1
        return is_best & ((values > by_signal.transform("min")) | is_only_gene)


@dataclass(frozen=True)
class ScoreFile:
    spec: ScoreSpec  # with `best` set
    scores: pd.DataFrame  # `method`, `trait`, `gene_id`, `value` (high is best); maybe `signal_id`
    note: str  # how the file was interpreted


def read_score_file(spec: ScoreSpec, matcher: IdMatcher) -> ScoreFile:
    """Read the file `spec.source`, keeping the genes and traits that `matcher` recognises."""
    path = Path(spec.source)
    scores, column = read_gene_score(path, spec.column)
    if not scores["score"].count():
        raise InputError(f"{path}: column {column} is empty.")
    spec, gene_names = spec.infer_direction(column), scores["gene_id"]
    scores = scores.assign(
        gene_id=matcher.match_genes(gene_names), value=spec.sign * scores["score"]
    )
    scores["method"] = scores.get("method", spec.method) if spec.name is None else spec.name
    if not scores["gene_id"].count():
        raise InputError(
            f"{path}: none of its {gene_names.nunique():,} genes matches an evaluated gene. "
            f"{matcher.format_gene_hint(gene_names)}"
        )
    traits = matcher.traits[["trait"]].drop_duplicates()
    scores = scores.dropna(subset=["gene_id", "value"]).drop(columns="score")
    unmatched_note = ""
    if spec.study == "all" or (len(traits) == 1 and not spec.study and "trait" not in scores):
        scores = scores.drop(columns="trait", errors="ignore").merge(traits, "cross")
    elif spec.study or "trait" in scores:
        file_scores = scores.assign(trait=spec.study or scores["trait"])
        scores = matcher.join_traits(file_scores, "trait")
        if scores.empty:
            raise InputError(
                f"{path}: none of its {len(file_scores):,} scores is for an evaluated trait. "
                f"{matcher.format_trait_hint(file_scores['trait'])}"
            )
        if len(unmatched_traits := file_scores["trait"].drop(scores.index)):
            unmatched_note = (
                f" {len(unmatched_traits):,} scores are for other traits, such as "
                f"{format_examples(unmatched_traits)}."
            )
    else:
        raise InputError(
            f"{path} does not specify which of the {len(traits):,} traits it scores. Add a "
            f"study_id column, or pass --score {path},study=ID (or study=all)."
        )
    note = (
        f"{path.name}: column {column} ({spec.best} is best); {scores['gene_id'].nunique():,} of "
        f"{gene_names.nunique():,} genes matched.{unmatched_note}"
    )
    return ScoreFile(spec, scores, note)
