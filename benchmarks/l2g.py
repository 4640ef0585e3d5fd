"""Evidence and gene scores for an atlas of simulated signals.

    python -m benchmarks.l2g [steps|run] [--signals 133441]

`steps` times evidence, scores and nominations with every kind of evidence, a chromosome at a time.
`run` times the command on a file of credible sets with links and PoPS, reading and the report
included, and then `l2g score` on what it exports. Sets have about 20 variants and 17 genes, as the
curated labels do. No other tool computes this evidence.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.support.timing import LOCUSMITH, time_call, time_process
from locusmith.evidence import QTL_KINDS
from locusmith.formats.annotation.gtf import read_annotation
from locusmith.settings.l2g import SHIPPED_MODEL
from locusmith.settings.simulate import SimulationSettings
from locusmith.simulate.files import write_dataset
from locusmith.steps.l2g.evidence import EvidenceSources
from locusmith.steps.l2g.features import FEATURE_COLUMNS
from locusmith.steps.l2g.gene_scores import score_signals
from locusmith.steps.l2g.model import load_model
from locusmith.store.reader import Store
from locusmith.store.tables import l2g as tables
from locusmith.store.tables.genes import TRAIT_POPS

STUDY_COUNT = 3621  # as in the atlas of Mountjoy 2021
LINK_COUNT = 2_000_000
QTLS_PER_SIGNAL = 10
GENOME = {"chromosomes": 22, "megabases": 130, "genes_per_mb": 11, "variants_per_mb": 50}


def sample_positions_near_genes(rng, genes, count, scale_bp):
    rows = genes.iloc[np.sort(rng.integers(len(genes), size=count))].reset_index(drop=True)
    return rows.assign(pos=np.abs(rows["start"] + rng.laplace(0, scale_bp, count)).astype(int) + 1)


def simulate_sets(rng, leads):
    size = np.ceil(rng.lognormal(2.1, 1.3, len(leads))).clip(max=1000).astype(int)
    rows = leads.loc[leads.index.repeat(size), ["study_id", "signal_id", "chrom", "pos"]]
    rows = rows.assign(rank=rows.groupby(level=0).cumcount() + 1)
    rows["pos"] += (rows["rank"] - 1) * rng.integers(100, 1500, len(leads)).repeat(size)
    odds = 1 / rows["rank"]
    return rows.assign(
        posterior=0.951 * odds / odds.groupby(level=0).transform("sum"),
        variant_id=rows["chrom"] + "_" + rows["pos"].astype("str"),
        effect_allele="A",
        other_allele="G",
        in_95=True,
        trait="",
    ).reset_index(drop=True)


def simulate_links(rng, genes):
    rows = sample_positions_near_genes(rng, genes, LINK_COUNT, 50_000)[["chrom", "pos", "gene_id"]]
    return rows.assign(
        start=rows["pos"],
        end=rows["pos"] + 500,
        source=rng.choice(["abc", "hic_jung", "hic_javierre", "fantom5"], LINK_COUNT),
        tissue=rng.choice([f"tissue_{number}" for number in range(131)], LINK_COUNT),
        score=rng.uniform(0.015, 0.3, LINK_COUNT).round(3),
    ).drop(columns="pos")


def simulate_evidence_sources(rng, leads, sets, genes, exons, links):
    """Return one chromosome's sources, with QTLs and gene results around each signal."""
    genes, first = genes.reset_index(drop=True), genes["start"].searchsorted(leads["start"])
    neighbour_indices = (first[:, None] + np.arange(-10, 11)).clip(0, len(genes) - 1)
    pairs = leads.loc[leads.index.repeat(neighbour_indices.shape[1]), ["study_id", "signal_id"]]
    pairs = pairs.reset_index(drop=True).assign(
        gene_id=genes["gene_id"].array[neighbour_indices.ravel()]
    )
    tested = pairs.drop_duplicates(["study_id", "gene_id"])
    z = rng.standard_normal(len(tested))
    qtls = pairs.sample(QTLS_PER_SIGNAL * len(leads), replace=True, random_state=rng)
    h4 = rng.beta(0.3, 1, len(qtls))
    return EvidenceSources(
        credible_sets=sets.assign(signal_probability=1.0, tags_only=False),
        genes=genes,
        exons=exons,
        sequences=tables.CODING_SEQUENCES.build_frame([]),
        vep=tables.VEP.build_frame([]),
        links=links,
        colocalisations=qtls.assign(
            **dict.fromkeys(["other_study_id", "other_signal_id", "method", "tissue"], "qtl"),
            other_kind=rng.choice(list(QTL_KINDS), len(qtls)),
            status="tested",
            h3=1 - h4,
            h4=h4,
            clpp=h4**4,
        ),
        gene_tests=tested.assign(z=z),
        pops=tested.assign(predictive=True, weight=1.0, score=rng.standard_normal(len(tested))),
        twas=tested.assign(z=z, neg_log10_p=z**2, tissue="qtl", best=True, significant=z > 2),
        biosamples=tables.BIOSAMPLES.build_frame([]),
        trait_pops=TRAIT_POPS.build_frame([]),
        signal_pops=tables.SIGNAL_POPS.build_frame([]),
        qtl_genes=genes[["gene_id"]].merge(pd.DataFrame({"kind": list(QTL_KINDS)}), how="cross"),
        qtl_kinds=frozenset(QTL_KINDS),
    )


def time_steps(rng, directory, annotation, leads, sets, links):
    model = load_model(SHIPPED_MODEL.read_text())
    inputs = leads, sets, annotation.genes, annotation.exons, links
    chromosomes = [
        simulate_evidence_sources(rng, *(rows[rows["chrom"] == chrom] for rows in inputs))
        for chrom in leads["chrom"].unique()
    ]

    def count_scored_rows():
        scores = (score_signals(sources, model)[tables.GENE_SCORES] for sources in chromosomes)
        return sum(np.array([len(rows), (rows["rank"] == 1).sum()]) for rows in scores)

    (n_rows, n_signals), cost = time_call(count_scored_rows)
    assert n_signals > 0.99 * len(leads)
    print(f"Evidence, scores and nominations: {n_rows:,} rows in {cost}")


def time_run(rng, directory, annotation, leads, sets, links):
    files = {
        "sets.csv": sets[["signal_id", "chrom", "posterior"]].assign(pos_grch38=sets["pos"]),
        "links.csv": links.drop(columns="source"),
        "pops.csv": pd.DataFrame({"ENSGID": annotation.genes["gene_id"]}).assign(
            PoPS_Score=rng.standard_normal(len(annotation.genes))
        ),
    }
    for name, rows in files.items():
        rows.to_csv(directory / name, index=False)
    flags = {"genes": "genes.gtf", "links": "links.csv", "pops-scores": "pops.csv", "out": "store"}
    flags = [f"--{flag}={directory / name}" for flag, name in flags.items()]
    cost = time_process([LOCUSMITH, "run", directory / "sets.csv", "--build=GRCh38", *flags])[1]
    scores = Store(directory / "store").table("gene_scores")
    print(f"locusmith run: {len(scores):,} rows in {cost}")
    scores[["signal_id", "gene_id", *FEATURE_COLUMNS]].to_parquet(directory / "evidence.parquet")
    printed, cost = time_process([LOCUSMITH, "l2g", "score", directory / "evidence.parquet"])
    rescored = [float(line.rpartition("\t")[2]) for line in printed.splitlines()[1:]]
    np.testing.assert_allclose(rescored, scores["probability"], rtol=1e-5)
    print(f"locusmith l2g score: {cost}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["steps", "run"], nargs="?", default="steps")
    parser.add_argument("--signals", type=int, default=133_441)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_dataset(SimulationSettings(**GENOME, loci=0, panel_size=20, features=10), directory)
        annotation = read_annotation(directory / "genes.gtf")
        leads = sample_positions_near_genes(rng, annotation.genes, arguments.signals, 30_000)
        leads["signal_id"] = "signal_" + leads.index.astype("str")
        leads["study_id"] = rng.choice([f"study_{n}" for n in range(STUDY_COUNT)], len(leads))
        sets, links = simulate_sets(rng, leads), simulate_links(rng, annotation.genes)
        print(f"{len(leads):,} signals, {len(sets):,} variants in sets, {len(links):,} links")
        run_benchmark = time_steps if arguments.part == "steps" else time_run
        run_benchmark(rng, directory, annotation, leads, sets, links)


if __name__ == "__main__":
    main()
