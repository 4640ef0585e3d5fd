"""The candidate genes of each signal, with each method's scores and calls."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from locusmith.errors import InputError
from locusmith.evaluate.id_matching import IdMatcher, join_store_traits, read_store_genes
from locusmith.evaluate.scores import ScoreSpec, read_score_file
from locusmith.formats.evaluation.external_scores import read_candidates
from locusmith.formats.tabular.dialect import normalise_column_name
from locusmith.settings.evaluate import ScoreSettings
from locusmith.steps.l2g.model import CONFIDENT_PROBABILITY
from locusmith.store.query.sorting import sort_rows
from locusmith.store.reader import Store
from locusmith.store.tables.l2g import GENE_SCORES

type Location = str | Path  # of a store or a table file

# The names of the built-in methods.
LOCUSMITH, NEAREST_GENE, NEAREST_TSS, POPS = "locusmith", "nearest_gene", "nearest_tss", "pops"
NOMINATIONS = "nominated_by"  # expands to every method named in that column

_BUILT_IN_SCORES = (
    ScoreSpec("probability", LOCUSMITH, threshold=CONFIDENT_PROBABILITY, calls="all"),
    ScoreSpec("dist_body", NEAREST_GENE),
    ScoreSpec("dist_tss", NEAREST_TSS),
    ScoreSpec("pops", POPS),
    ScoreSpec("pops_score", POPS),
)
_STORE_COLUMNS = ("study_id", "signal_id", "gene_id", "symbol", "chrom", NOMINATIONS)


@dataclass
class CandidateGenes:
    """Signal-gene pairs, and by method their `scores` and `calls`, indexed like `pairs`."""

    name: str  # of the input, for messages
    # `trait`, `signal_id`, `gene_id`, `signal` (a dense index), `in_window` and the input's columns
    pairs: pd.DataFrame
    matcher: IdMatcher
    scores: dict[str, pd.Series] = field(default_factory=dict)  # high is best
    calls: dict[str, pd.Series] = field(default_factory=dict)  # masks of prioritised genes
    notes: list[str] = field(default_factory=list)

    def add_method(self, method: str, spec: ScoreSpec, values: pd.Series) -> None:
        """Add `values` for `method`. Repeated calls must score disjoint rows, such as traits."""
        if method in self.scores:
            if (self.scores[method].notna() & values.notna()).any():
                raise InputError(f"Two scores are named {method}. Add ,name=NAME to one.")
            values = values.fillna(self.scores[method])
        self.scores[method] = values
        window_values = values.where(self.pairs["in_window"])
        self.calls[method] = spec.call_genes(window_values, self.pairs["signal"])

    def add_gene_scores(self, spec: ScoreSpec, gene_scores: pd.DataFrame) -> None:
        """Add each method of `gene_scores` (as in ScoreFile), using each gene's maximum value."""
        keys = ["trait", "gene_id"]
        if "signal_id" in gene_scores:
            # Another program's locus names can equal a few signal ids by chance.
            gene_match_count, signal_match_count = (
                len(self.pairs[columns].merge(gene_scores[columns])[keys].drop_duplicates())
                for columns in (keys, [*keys, "signal_id"])
            )
            if 2 * signal_match_count > gene_match_count:
                keys.append("signal_id")
            else:
                self.notes.append(
                    f"{spec.source}: its signal ids do not match; using each gene's best score."
                )
        for method, method_scores in gene_scores.groupby("method", sort=False):
            best_values = method_scores.groupby(keys)["value"].max()
            values = self.pairs[keys].join(best_values, keys)["value"]
            if not values.count():
                raise InputError(f"{spec.source} scores no gene at a signal of {self.name}.")
            self.add_method(str(method), spec, values)

    def has_values(self, column: str) -> bool:
        return column in self.pairs and bool(self.pairs[column].count())

    def require_column(self, column: str, purpose: str) -> None:
        if not self.has_values(column):
            raise InputError(f"{self.name}: missing column {column}, {purpose}.")

    def require_any_method(self) -> None:
        if not self.calls:
            raise InputError(f"{self.name}: no probability or distance column. Pass --score.")

    def select_labelled_signals(self) -> pd.Series:
        """Return the mask of pairs whose signal has a causal gene, and note the label counts.

        Genes at other signals are unlabelled, not negatives.
        """
        self.require_column("label", "which `locusmith evaluate labels` adds")
        is_labelled = self.pairs.groupby("signal")["label"].transform("max") == 1
        labelled_signal_count = self.pairs.loc[is_labelled, "signal"].nunique()
        positive_count = int(self.pairs["label"].sum())
        summary = (
            f"{labelled_signal_count:,} of {self.pairs['signal'].nunique():,} signals have a "
            f"causal gene: {positive_count:,} positives and "
            f"{is_labelled.sum() - positive_count:,} negatives"
        )
        if not 0 < positive_count < is_labelled.sum():
            raise InputError(f"{self.name}: expected positives and negatives, but {summary}.")
        self.notes.append(f"{summary}.")
        return is_labelled


def load_candidates(
    locations: Sequence[Location],
    settings: ScoreSettings,
    built_in_methods: Collection[str],
    window_bp: int | None = None,
) -> CandidateGenes:
    """Load the signal-gene pairs of the stores and tables at `locations`.

    Args:
        settings: The --score methods, which follow the built-in methods.
        built_in_methods: The built-in methods to include, if the input has their columns.
        window_bp: The maximum `dist_body` of a called gene.
    """
    specs = [ScoreSpec.parse(text) for text in settings.score]
    columns = [spec.source for spec in (*_BUILT_IN_SCORES, *specs) if not spec.is_file]
    inputs = [_read_location(location, columns) for location in locations]
    pairs = pd.concat(
        [table.assign(source=index) for index, (table, _) in enumerate(inputs)], ignore_index=True
    )
    genes = pd.concat([genes for _, genes in inputs]).drop_duplicates("gene_id")
    signal_keys = pairs.columns.intersection(["source", "label_set", "trait", "signal_id"]).tolist()
    pairs["signal"] = pairs.groupby(signal_keys, sort=False).ngroup()
    pairs["in_window"] = (
        ~(pairs["dist_body"] > window_bp) if window_bp and "dist_body" in pairs else True
    )
    matcher = IdMatcher.from_tables(pairs, genes, settings)
    candidates = CandidateGenes(", ".join(map(str, locations)), pairs, matcher)
    _add_built_in_scores(candidates, set(built_in_methods) - {spec.method for spec in specs})
    if NOMINATIONS in built_in_methods and NOMINATIONS in pairs:
        for method, is_called in pairs[NOMINATIONS].fillna("").str.get_dummies(";").items():
            if method not in ("", "distance", *candidates.calls):
                candidates.calls[str(method)] = is_called.astype(bool) & pairs["in_window"]
    for spec in specs:
        _add_user_score(candidates, spec)
    return candidates


def read_store_candidates(store: Store, columns: Sequence[str]) -> pd.DataFrame:
    """Return `columns` and the sort keys of the gene scores of `store`, with their traits."""
    gene_scores = store.arrow(GENE_SCORES.name)
    if not len(gene_scores):
        raise InputError(f"{store.location} has no gene scores. Create them with `locusmith run`.")
    selected = gene_scores.select(list(dict.fromkeys([*columns, *GENE_SCORES.sort_columns])))
    return join_store_traits(sort_rows(selected, GENE_SCORES).to_pandas(), store)


def _add_built_in_scores(candidates: CandidateGenes, methods: set[str]) -> None:
    for spec in _BUILT_IN_SCORES:
        if spec.method in methods - candidates.scores.keys() and candidates.has_values(spec.source):
            spec, values = spec.infer_direction(spec.source), candidates.pairs[spec.source]
            if spec.method == POPS:
                values = values.mask(values == 0)  # published tables encode missing PoPS as 0
            candidates.add_method(spec.method, spec, spec.sign * values)


def _add_user_score(candidates: CandidateGenes, spec: ScoreSpec) -> None:
    if spec.is_file:
        score_file = read_score_file(spec, candidates.matcher)
        candidates.notes.append(score_file.note)
        candidates.add_gene_scores(score_file.spec, score_file.scores)
    elif candidates.has_values(spec.source):
        spec = spec.infer_direction(spec.source)
        candidates.notes.append(f"{spec.source}: {spec.best} is best.")
        candidates.add_method(spec.method, spec, spec.sign * candidates.pairs[spec.source])
    else:
        raise InputError(
            f"--score {spec.source}: no such file, and no non-empty column of that name in "
            f"{candidates.name}."
        )


def _read_location(location: Location, columns: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the signal-gene pairs at `location`, and the genes that other files may refer to."""
    if Path(location).is_file():
        pairs = read_candidates(Path(location), columns)
        return pairs, pairs.filter(["gene_id", "symbol"])
    if not (str(location).startswith("s3://") or Path(location).is_dir()):
        raise InputError(f"{location}: no such file or store.")
    store = Store(location)
    numeric_columns = {
        normalise_column_name(column.name): column.name
        for column in GENE_SCORES.schema
        if column.type != "string"
    }
    requested_columns = {
        name: numeric_columns[normalise_column_name(name)]
        for name in columns
        if normalise_column_name(name) in numeric_columns
    }
    pairs = read_store_candidates(store, [*_STORE_COLUMNS, *requested_columns.values()])
    values = {name: pairs[column].astype(float) for name, column in requested_columns.items()}
    return pairs.assign(**values), read_store_genes(store)
