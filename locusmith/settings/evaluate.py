"""Inputs and settings of the `locusmith evaluate` analyses."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from locusmith.settings.fields import setting


class Confidence(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


@dataclass(frozen=True)
class IdMappingSettings:
    traits: Path | None = setting(
        None, "Table of trait and trait_ids: each trait's ids in other files.", metavar="FILE"
    )
    gene_ids: Path | None = setting(
        None, "Table of alternative gene ids, such as Entrez or STRING ids.", metavar="FILE"
    )


@dataclass(frozen=True)
class ScoreSettings(IdMappingSettings):
    score: tuple[str, ...] = setting(
        (),
        "Another method: a column of the input, or a file of gene scores. It may be followed by "
        ",name=NAME ,column=COLUMN ,best=high|low ,threshold=NUMBER ,calls=best|all ,study=ID|all",
        metavar="COLUMN|FILE",
    )


@dataclass(frozen=True)
class CandidateWindowSettings:
    window: int = setting(
        500_000, "Maximum distance from a signal to a candidate gene, in base pairs.", minimum=1
    )


@dataclass(frozen=True)
class PoolingSettings:
    independent: Path | None = setting(
        None,
        "Pool only these traits: heritability.tsv from genetic-correlation, or any table of them.",
        metavar="FILE",
    )


@dataclass(frozen=True)
class SeedSettings:
    seed: int = setting(0, "Random seed.", minimum=0)


@dataclass(frozen=True)
class LabelSources:
    gold_standards: tuple[Path, ...] = setting(
        (), "Open Targets' gold standards, or a table of study, variant and gene.", metavar="FILE"
    )
    drugs: Path | None = setting(None, "Drug targets: gene, indication, phase.", metavar="FILE")
    coding: bool = setting(
        default=False, help="Label non-coding signals by a fine-mapped coding variant nearby."
    )
    min_confidence: Confidence = setting(Confidence.MEDIUM, "Minimum confidence of a label.")
    keep_duplicates: bool = setting(
        default=False, help="Keep a gene at all of the signals whose sets overlap."
    )
    interactions: Path | None = setting(
        None, "STRING's links or other gene pairs: partners are not negatives.", metavar="FILE"
    )
    min_interaction: float = setting(0.7, "Minimum interaction score.", minimum=0, maximum=1)


@dataclass(frozen=True)
class CrossValidationSettings:
    folds: int = setting(5, "Number of folds, split by chromosome.", minimum=2, maximum=23)
    draws: int = setting(
        8,
        "Random hyperparameter sets tried per fold, besides the default.",
        minimum=0,
        maximum=1000,
    )
    feature: tuple[str, ...] = setting((), "Additional feature column.", metavar="COLUMN")


@dataclass(frozen=True)
class KnownGeneSettings:
    drugs: Path | None = setting(None, "Drug targets: gene, indication, phase.", metavar="FILE")
    literature: Path | None = setting(
        None, "Genes that the literature supports: gene, trait, optional score.", metavar="FILE"
    )
    min_literature_score: float | None = setting(
        None, "Minimum score that counts as support. Default: the file's top 10%."
    )
    mendelian: Path | None = setting(
        None, "Mendelian genes: gene and trait, such as HPO's genes_to_phenotype.", metavar="FILE"
    )


@dataclass(frozen=True)
class FeatureGroupSettings:
    group: tuple[str, ...] = setting(
        (), "Sources of features to fit together. Default: each alone.", metavar="NAME=SOURCE,..."
    )


@dataclass(frozen=True)
class LdScoreSettings:
    study: tuple[str, ...] = setting((), "Only this study. Default: every full GWAS.", metavar="ID")
    ld_window: int = setting(
        1_000_000, "LD score window, in base pairs.", minimum=10_000, maximum=5_000_000
    )


@dataclass(frozen=True)
class BenchmarkerSettings:
    annotations: tuple[Path, ...] = setting(
        (), "Baseline annotations: .annot or BED files, a directory or a prefix.", metavar="PATH"
    )
    top_genes: int = setting(500, "Number of genes to prioritise.", minimum=10)
    gene_window: int = setting(
        100_000, "Base pairs on each side of a gene's TSS.", minimum=1_000, maximum=1_000_000
    )


@dataclass(frozen=True)
class IndependenceSettings:
    max_rg: float = setting(
        0.2, "Traits with |rg| below this are independent.", minimum=0, maximum=1
    )
