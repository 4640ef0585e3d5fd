"""`locusmith pops` on simulated munged features: all 22 folds, timed as a process.

    python -m benchmarks.pops [--full]

The first trait's time includes importing the features; the second trait reuses them.
`--full` needs about 8 GB of temporary files.

pops.py cannot be installed beside Locusmith. Its stated baseline for one fit at the default size,
with 2,875 features selected, is 111 CPU seconds and 6.3 GB.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.support.timing import LOCUSMITH, time_process
from locusmith.formats.genes.magma import write_genes_raw
from locusmith.methods.features import standardise_dense
from locusmith.store.reader import Store

# About as many genes as each autosome has.
GENES_PER_CHROMOSOME = [
    1911,
    1187,
    1024,
    728,
    834,
    990,
    840,
    640,
    734,
    700,
    1230,
    990,
    310,
    590,
    560,
    790,
]
GENES_PER_CHROMOSOME += [1110, 260, 1350, 520, 215, 870]
GENE_COUNT = sum(GENES_PER_CHROMOSOME)
FEATURES_PER_DATA_SET = 500
PROGRAM_COUNT = 200
TRAITS = ("first", "second")


def write_features(directory, rng, programs, n_dense, n_binary, loading):
    """Write data sets whose features load on latent programs; program 0 drives the traits."""
    for chunk, start in enumerate(range(0, n_dense + n_binary, FEATURES_PER_DATA_SET)):
        rows = np.arange(start, min(start + FEATURES_PER_DATA_SET, n_dense + n_binary))
        weights = rng.standard_normal((len(rows), PROGRAM_COUNT), np.float32)
        weights *= np.r_[loading, 0.3 * (rng.random(PROGRAM_COUNT - 1) < 0.1)].astype(np.float32)
        values = weights @ programs + rng.standard_normal((len(rows), GENE_COUNT), np.float32)
        binary = rows >= n_dense
        values[binary] = values[binary] > 2.6 * values[binary].std(axis=1, keepdims=True)
        np.save(directory / f"features.mat.{chunk}.npy", standardise_dense(values).T.copy())
        (directory / f"features.cols.{chunk}.txt").write_text("".join(f"f{row}\n" for row in rows))


def write_trait(path, rng, genes, signal):
    """Write gene tests whose errors are a Markov chain with the file's correlations."""
    adjacent_correlations = rng.beta(0.4, 1.5, GENE_COUNT) * (genes["ordinal"] > 0).to_numpy()
    errors = rng.standard_normal(GENE_COUNT)
    for gene in range(1, GENE_COUNT):
        errors[gene] = (
            adjacent_correlations[gene] * errors[gene - 1]
            + (1 - adjacent_correlations[gene] ** 2) ** 0.5 * errors[gene]
        )
    counts = rng.integers(5, 500, GENE_COUNT)
    rows = genes.assign(
        n_variants=counts,
        effective_size=rng.integers(1, counts // 4 + 1),
        n=1e5,
        mean_mac=rng.uniform(50, 300, GENE_COUNT),
        z=signal + errors,
        correlations=[
            np.cumprod(adjacent_correlations[gene : gene - min(ordinal, 60) : -1])[::-1].round(4)
            for gene, ordinal in enumerate(genes["ordinal"])
        ],
    )
    with path.open("w") as file:
        write_genes_raw(rows, file)


def write_inputs(directory, *, full):
    rng = np.random.default_rng(0)
    ordinal = np.concatenate([np.arange(count) for count in GENES_PER_CHROMOSOME])
    genes = pd.DataFrame(
        {"chrom": np.repeat(range(1, 23), GENES_PER_CHROMOSOME), "ordinal": ordinal}
    )
    genes = genes.assign(gene=[f"G{i}" for i in range(GENE_COUNT)], start=1 + 83_000 * ordinal)
    genes["end"] = genes["start"] + rng.integers(1000, 80_000, GENE_COUNT)
    lines = (
        f'{g.chrom}\t.\tgene\t{g.start}\t{g.end}\t.\t+\t.\tgene_id "{g.gene}";\n'
        for g in genes.itertuples()
    )
    (directory / "genes.gtf").write_text("".join(lines))
    (directory / "features.rows.txt").write_text("\n".join(genes["gene"]))
    programs = rng.standard_normal((PROGRAM_COUNT, GENE_COUNT), np.float32)
    write_features(
        directory, rng, programs, *((40_546, 16_997, 0.22) if full else (10_000, 0, 0.067))
    )
    signal = 0.3 * programs[0]
    for trait in TRAITS:
        write_trait(directory / f"{trait}.genes.raw", rng, genes, signal)
    pd.Series(signal, genes["gene"], name="signal").to_csv(directory / "signal.csv")


def time_pops(directory, trait):
    inputs = ["--genes", directory / "genes.gtf", "--features", directory / "features"]
    command = [
        LOCUSMITH,
        "pops",
        "--magma",
        directory / trait,
        *inputs,
        "--out",
        directory / "store",
    ]
    _, cost = time_process(command)
    store = Store(directory / "store")
    scores = store.table("pops", studies=[trait]).set_index("gene_id")["score"]
    r = scores.corr(pd.read_csv(directory / "signal.csv", index_col=0)["signal"])
    assert r > 0.8, "the scores do not recover the simulated signal"
    selected = store.table("pops_features", studies=[trait])["n_fits"].sum() / len(
        GENES_PER_CHROMOSOME
    )
    print(f"{trait} trait: {cost}; {selected:,.0f} features selected; r with the truth {r:.3f}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--full", action="store_true", help="simulate the paper's 57,543 features")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        # Use a separate process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, Path(name), full=options.full).result()
        for trait in TRAITS:
            time_pops(Path(name), trait)


if __name__ == "__main__":
    main()
