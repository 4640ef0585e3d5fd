"""The evaluations on published results and labels."""

import csv
import gzip
from collections import defaultdict
from math import sqrt
from pathlib import Path

import pandas as pd
import pytest

from locusmith.evaluate.analyses.closest_gene import evaluate_closest_gene
from locusmith.evaluate.analyses.enrichment import evaluate_enrichment
from locusmith.formats.evaluation.gold_standards import read_gold_standards
from locusmith.formats.evaluation.known_genes import read_drug_targets, read_interactions
from locusmith.genome.builds import Build
from locusmith.settings.evaluate import (
    CandidateWindowSettings,
    KnownGeneSettings,
    PoolingSettings,
    ScoreSettings,
)

RANKS = "validation/PASS_AllMethods_GenePrioritization.txt.gz"
TRAITS = Path(__file__).parents[2] / "benchmarks/trait_ids.tsv"


def test_closest_gene_matches_direct_count_of_published_ranks(data_directory):
    loci = defaultdict(list)
    with gzip.open(data_directory / RANKS, "rt") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            loci[row["trait"], row["lead_variant"]].append(row)
    hits, probabilities = defaultdict(int), defaultdict(list)
    for (trait, _), genes in loci.items():
        closest = [gene for gene in genes if float(gene["distance_genebody_rank"]) == 1]
        for name in (trait, "all traits"):
            hits[name] += any(float(gene["pops_rank"]) == 1 for gene in closest)
            probabilities[name].append(len(closest) / len(genes))
    table = evaluate_closest_gene(
        [data_directory / RANKS], ScoreSettings(), CandidateWindowSettings(), PoolingSettings()
    ).table
    assert len(table) == len(hits) == 19
    for row in table.itertuples():
        expected, variance = (
            sum(probabilities[row.trait]),
            sum(p * (1 - p) for p in probabilities[row.trait]),
        )
        assert row.observed == hits[row.trait]
        assert row.enrichment == pytest.approx(hits[row.trait] / expected)
        assert row.z == pytest.approx((hits[row.trait] - expected) / sqrt(variance))


def test_drug_enrichment_matches_direct_count_for_one_disease(data_directory, tmp_path):
    ranks, drugs = (
        pd.read_table(data_directory / RANKS),
        pd.read_table(data_directory / "validation/pp.tsv.gz"),
    )
    ranks = ranks[ranks["trait"] == "RA"]
    ranks.to_csv(tmp_path / "ra.csv", index=False)
    targets = set(
        drugs.query("indication_mesh_term == 'Arthritis, Rheumatoid' and ccatnum >= 3")["gene"]
    )
    targets = set(ranks.loc[ranks["gene"].isin(targets), "ensgid"])
    top_genes, genes = set(ranks.query("pops_rank == 1")["ensgid"]), set(ranks["ensgid"])
    gene_sets = KnownGeneSettings(drugs=data_directory / "validation/pp.tsv.gz")
    table = evaluate_enrichment(
        [tmp_path / "ra.csv"], gene_sets, ScoreSettings(traits=TRAITS), CandidateWindowSettings()
    ).table
    row = table[table["method"] == "pops"].iloc[0]
    counts = [
        top_genes & targets,
        top_genes - targets,
        genes & targets - top_genes,
        genes - top_genes - targets,
    ]
    assert row[["both", "prioritised_only", "known_only", "neither"]].tolist() == [
        *map(len, counts)
    ]


@pytest.mark.parametrize(
    ("name", "confidences"),
    [
        ("gwas_gold_standards.191108.tsv.gz", {1: 965, 2: 617, 3: 853}),
        ("otg_gs_230511.jsonl.gz", {2: 650, 3: 629}),
    ],
)
def test_read_gold_standards_reads_all_open_targets_records(data_directory, name, confidences):
    rows = read_gold_standards(data_directory / "labels" / name, Build.GRCH38)
    assert rows["confidence"].value_counts().to_dict() == confidences
    assert rows[["gene", "chrom", "pos", "traits"]].notna().all(axis=None)


def test_readers_preserve_drug_phases_and_interactions(data_directory):
    phases = read_drug_targets(data_directory / "validation/pp.tsv.gz")["phase"]
    assert (phases + 1).tolist() == pd.read_table(data_directory / "validation/pp.tsv.gz")[
        "ccatnum"
    ].tolist()
    path = data_directory / "links/otp_interactions_sample.parquet"
    assert (
        pd.concat(read_interactions(path))["second"].tolist()
        == pd.read_parquet(path)["targetB"].tolist()
    )
