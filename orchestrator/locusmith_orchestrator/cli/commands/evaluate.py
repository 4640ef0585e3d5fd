"""`evaluate`: the validation analyses of the L2G and PoPS papers, for any store or score."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from locusmith.settings import evaluate as groups
from locusmith_orchestrator.cli.flags import StoreArgument, add_flags, parse_settings
from locusmith_orchestrator.console import print_messages

if TYPE_CHECKING:
    from locusmith.evaluate.result import Evaluation

app = typer.Typer(
    name="evaluate",
    help="Evaluate gene scores, Locusmith's or others'. Each analysis writes tables and a plot.",
    no_args_is_help=True,
)
GenesArgument = Annotated[
    list[str],
    typer.Argument(metavar="STORE|TABLE...", help="A table has a row for each signal and gene."),
]
LabelledArgument = Annotated[
    list[Path], typer.Argument(help="Tables with a label column, as from `evaluate labels`.")
]
OutOption = Annotated[
    Path, typer.Option(help="The directory for the tables and the plot.", metavar="DIR")
]
_DEFAULT_OUTPUT_DIRECTORY = Path("evaluation")


def _write_evaluation(
    evaluation: Evaluation, out: Path, sources: Iterable[object], options: dict[str, Any]
) -> None:
    from locusmith.evaluate.scores import ScoreSpec
    from locusmith.formats.tabular.tsv import write_tsv

    option_values = [
        item
        for value in options.values()
        for item in (value if isinstance(value, list) else [value])
    ]
    score_sources = [ScoreSpec.parse(text).source for text in options.get("score") or ()]
    paths = evaluation.write(
        out, [Path(str(name)) for name in (*sources, *option_values, *score_sources)]
    )
    write_tsv(evaluation.table, sys.stdout)
    print_messages(*evaluation.notes, f"Wrote {', '.join(map(str, paths))}")


@app.command("labels")
@add_flags(groups.LabelSources, groups.IdMappingSettings)
def run_labels_command(
    store: StoreArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """Label a store's signals from gold standards, drug targets or coding variants."""
    from locusmith.evaluate.analyses.labels import assign_labels

    evaluation = assign_labels(
        store,
        parse_settings(groups.LabelSources, options),
        parse_settings(groups.IdMappingSettings, options),
    )
    _write_evaluation(evaluation, out, [], options)


@app.command("accuracy")
@add_flags(groups.ScoreSettings, groups.SeedSettings)
def run_accuracy_command(
    labelled: LabelledArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """Average precision, AUC, counts, calibration and NRI of existing scores."""
    from locusmith.evaluate.analyses.accuracy import evaluate_accuracy

    evaluation = evaluate_accuracy(
        labelled,
        parse_settings(groups.ScoreSettings, options),
        parse_settings(groups.SeedSettings, options).seed,
    )
    _write_evaluation(evaluation, out, labelled, options)


@app.command("cross-validate")
@add_flags(groups.CrossValidationSettings, groups.ScoreSettings, groups.SeedSettings)
def run_cross_validate_command(
    labelled: LabelledArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """Train and test the model by chromosome, with each group of evidence left in and out."""
    from locusmith.evaluate.analyses.cross_validation import cross_validate

    evaluation = cross_validate(
        labelled,
        parse_settings(groups.CrossValidationSettings, options),
        parse_settings(groups.ScoreSettings, options),
        parse_settings(groups.SeedSettings, options).seed,
    )
    _write_evaluation(evaluation, out, labelled, options)


@app.command("precision-recall")
@add_flags(groups.ScoreSettings, groups.CandidateWindowSettings)
def run_precision_recall_command(
    labelled: LabelledArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """Precision and recall of every method and every pair of methods."""
    from locusmith.evaluate.analyses.method_comparison import evaluate_precision_recall

    evaluation = evaluate_precision_recall(
        labelled,
        parse_settings(groups.ScoreSettings, options),
        parse_settings(groups.CandidateWindowSettings, options),
    )
    _write_evaluation(evaluation, out, labelled, options)


@app.command("agreement")
@add_flags(groups.ScoreSettings, groups.CandidateWindowSettings)
def run_agreement_command(
    genes: GenesArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """How often each pair of methods prioritises the same gene."""
    from locusmith.evaluate.analyses.method_comparison import evaluate_agreement

    evaluation = evaluate_agreement(
        genes,
        parse_settings(groups.ScoreSettings, options),
        parse_settings(groups.CandidateWindowSettings, options),
    )
    _write_evaluation(evaluation, out, genes, options)


@app.command("enrichment")
@add_flags(groups.KnownGeneSettings, groups.ScoreSettings, groups.CandidateWindowSettings)
def run_enrichment_command(
    genes: GenesArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """Enrichment among drug targets, literature-supported genes and Mendelian genes."""
    from locusmith.evaluate.analyses.enrichment import evaluate_enrichment

    evaluation = evaluate_enrichment(
        genes,
        parse_settings(groups.KnownGeneSettings, options),
        parse_settings(groups.ScoreSettings, options),
        parse_settings(groups.CandidateWindowSettings, options),
    )
    _write_evaluation(evaluation, out, genes, options)


@app.command("closest-gene")
@add_flags(
    groups.ScoreSettings,
    groups.CandidateWindowSettings,
    groups.PoolingSettings,
    groups.SeedSettings,
)
def run_closest_gene_command(
    genes: GenesArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """Whether a score's best gene is the closest more often than by chance."""
    from locusmith.evaluate.analyses.closest_gene import evaluate_closest_gene

    evaluation = evaluate_closest_gene(
        genes,
        parse_settings(groups.ScoreSettings, options),
        parse_settings(groups.CandidateWindowSettings, options),
        parse_settings(groups.PoolingSettings, options),
        parse_settings(groups.SeedSettings, options).seed,
    )
    _write_evaluation(evaluation, out, genes, options)


@app.command("feature-groups")
@add_flags(
    groups.FeatureGroupSettings,
    groups.ScoreSettings,
    groups.CandidateWindowSettings,
    groups.PoolingSettings,
    groups.SeedSettings,
)
def run_feature_groups_command(
    store: StoreArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """Fit PoPS again on each group of features alone."""
    from locusmith.evaluate.analyses.feature_groups import evaluate_feature_groups

    evaluation = evaluate_feature_groups(
        store,
        parse_settings(groups.FeatureGroupSettings, options),
        parse_settings(groups.ScoreSettings, options),
        parse_settings(groups.CandidateWindowSettings, options),
        parse_settings(groups.PoolingSettings, options),
        parse_settings(groups.SeedSettings, options).seed,
    )
    _write_evaluation(evaluation, out, [], options)


@app.command("benchmarker")
@add_flags(
    groups.BenchmarkerSettings, groups.LdScoreSettings, groups.ScoreSettings, groups.PoolingSettings
)
def run_benchmarker_command(
    store: StoreArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """The heritability near each method's best genes, by stratified LD score regression."""
    from locusmith.evaluate.analyses.benchmarker import evaluate_benchmarker

    evaluation = evaluate_benchmarker(
        store,
        parse_settings(groups.BenchmarkerSettings, options),
        parse_settings(groups.LdScoreSettings, options),
        parse_settings(groups.ScoreSettings, options),
        parse_settings(groups.PoolingSettings, options),
    )
    _write_evaluation(evaluation, out, [], options)


@app.command("genetic-correlation")
@add_flags(groups.LdScoreSettings, groups.IndependenceSettings)
def run_genetic_correlation_command(
    store: StoreArgument, out: OutOption = _DEFAULT_OUTPUT_DIRECTORY, **options: Any
) -> None:
    """Heritability and genetic correlation by LD score regression, and the independent traits."""
    from locusmith.evaluate.analyses.genetic_correlation import evaluate_genetic_correlation

    evaluation = evaluate_genetic_correlation(
        store,
        parse_settings(groups.LdScoreSettings, options),
        parse_settings(groups.IndependenceSettings, options),
    )
    _write_evaluation(evaluation, out, [], options)


@app.command("credible-sets")
@add_flags(groups.IdMappingSettings)
def run_credible_sets_command(
    store: StoreArgument,
    other: Annotated[
        str | None, typer.Option(help="Compare with its sets.", metavar="STORE")
    ] = None,
    out: OutOption = _DEFAULT_OUTPUT_DIRECTORY,
    **options: Any,
) -> None:
    """Agreement of a store's credible sets with those of PICS, or of another store."""
    from locusmith.evaluate.analyses.credible_sets import evaluate_credible_sets

    _write_evaluation(
        evaluate_credible_sets(store, other, parse_settings(groups.IdMappingSettings, options)),
        out,
        [],
        options,
    )
