"""Colocalisation's speed against R's coloc.bf_bf and gpu-coloc, on a simulated region.

python -m benchmarks.coloc [--rscript PATH] [--gpu-coloc PYTHON]

PYTHON is an interpreter that has gpu-coloc 0.7.1.
"""

import argparse
import io
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.support.timing import LOCUSMITH, time_call, time_process
from locusmith.methods.coloc import hypotheses, log_sum, overlap
from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.settings.coloc import ColocSettings
from locusmith.simulate.association import simulate_z
from locusmith.simulate.haplotypes import simulate_segment
from locusmith.steps.coloc.classification import colocalise_pairs
from locusmith.steps.coloc.loaders import load_profiles, load_signal_metadata
from locusmith.steps.coloc.pairing import PairingJob, assign_pairs_to_jobs
from locusmith.store.reader import Store

SIGNAL_ID_COLUMNS = ("signal_id", "other_signal_id")

COLOC_BF_BF_SCRIPT = """
directory <- commandArgs(TRUE)[1]
read <- function(name) as.matrix(read.csv(file.path(directory, name)))
left <- read("left.csv"); right <- read("right.csv")
time <- system.time(result <- coloc::coloc.bf_bf(left, right, p12 = 1e-5)$summary)
write.csv(data.frame(left = result$idx1 - 1, right = result$idx2 - 1, h4 = result$PP.H4.abf,
                     seconds = time[[1]] + time[[2]]))
"""

# As its command does: a thousand signals at a time. The arithmetic is its own "coloc time".
GPU_COLOC_SCRIPT = """
import sys, time, numpy as np, pandas as pd, torch
from gpu_coloc.coloc import coloc_bf_bf_torch, coloc_loop, trim
torch.set_num_threads(1)
left, right = (pd.DataFrame(np.load(f"{sys.argv[1]}/{side}.npy")) for side in ("left", "right"))
parts, options = [right[:1000], right[1000:]], {"p12": 1e-5, "device": "cpu"}
def build_metadata(rows, shift):
    return pd.DataFrame({"signal": rows.index + shift, "lead_variant": ""})
def build_table(part):
    return coloc_loop(left, part, build_metadata(left, len(right)),
                      build_metadata(part, 0), 0, 1000, 1, 1, get_NA_results=True, **options)[0]
def compute_posteriors(part):
    return trim(left, part), coloc_bf_bf_torch(left, part, **options)
for call in compute_posteriors, build_table:
    times = []
    for _ in range(3 if call is compute_posteriors else 1):
        start = time.process_time()
        result = list(map(call, parts))
        times.append(time.process_time() - start)
    print(np.median(times))
rows, h4 = pd.concat(result), np.full((len(left), len(right)), np.nan)
h4[rows["signal1"] - len(right), rows["signal2"]] = rows["PP.H4"]
np.save(f"{sys.argv[1]}/h4.npy", h4)
"""


def run_coloc(directory, *options):
    files = [directory / "gwas.tsv", "--qtl", directory / "qtl.tsv", "--out", directory / "store"]
    _, cost = time_process([LOCUSMITH, "coloc", *files, "--build", "GRCh38", *options])
    return Store(directory / "store"), cost


def run_r(rscript, script, directory, *arguments):
    (directory / "peer.R").write_text(script)
    output, _ = time_process([rscript, directory / "peer.R", directory, *arguments])
    return pd.read_csv(io.StringIO(output))


def simulate_signals(directory):
    """Write and return log Bayes factors of 200 GWAS and 2,000 QTL signals, on 2,000 variants."""
    rng = np.random.default_rng(0)
    segment = simulate_segment(rng, 2_000, 500, 2)
    ld, n_variants = GenotypeLD(standardise(segment.cohort)), len(segment.positions)
    variants = [f"chr1_{1_000_000 + 200 * i}_A_G" for i in range(n_variants)]
    causal_indices = rng.choice(n_variants, 50, replace=False)
    sides = {}
    for side, name, count in ("left", "gwas", 200), ("right", "qtl", 2_000):
        effects = np.zeros((count, n_variants))
        effects[np.arange(count), rng.choice(causal_indices, count)] = rng.uniform(9, 15, count)
        z = np.array([simulate_z(rng, ld, effect) for effect in effects])
        sides[side] = log_bf = (0.49 * z**2 - 2).round(4)
        np.save(directory / f"{side}.npy", log_bf)
        # Ten signals to a trait, as in the eQTL Catalogue. A GWAS file's traits would also be
        # paired with each other, so the GWAS side is one trait.
        per_trait = count if name == "gwas" else 10
        traits = [
            pd.DataFrame(log_bf[i : i + per_trait].T)
            .rename(columns=lambda k: f"lbf_variable{k + 1}")
            .assign(molecular_trait_id=str(i), variant=variants, beta=z[i].round(3), se=1)
            for i in range(0, count, per_trait)
        ]
        pd.concat(traits).to_csv(directory / f"{name}.tsv", sep="\t", index=False)
    return sides


def compute_posteriors(left, right):
    """Return H0 to H4 for (signals, variants) arrays of log Bayes factors."""
    sums = overlap(left, right, *(np.array(list(map(log_sum, side))) for side in (left, right)))
    return hypotheses(sums.log_a, sums.log_b, sums.log_c, p1=1e-4, p2=1e-4, p12=1e-5)


def measure_speed(directory, options):
    sides = simulate_signals(directory)
    store, command_cost = run_coloc(directory)
    colocalisations = store.table("colocalisations")
    i, j = (
        colocalisations[name].str.extract(r":(\d+)\|L(\d+)").astype(int).sum(axis=1) - 1
        for name in SIGNAL_ID_COLUMNS
    )
    h4 = np.full((200, 2_000), np.nan)
    h4[i, j] = colocalisations["h4"]
    assert len(colocalisations) == h4.size

    keys = [study.key for study in store.manifest.studies]
    signals, members = load_profiles(store.results, load_signal_metadata(store.results, keys))
    jobs, settings = [PairingJob("qtl", signals["chrom"][0], keys)], ColocSettings()

    def build_table():
        uncached = signals.assign(profile=signals["profile"].map(replace))  # with nothing cached
        pairs = assign_pairs_to_jobs(uncached, jobs, settings.coloc_window)
        return colocalise_pairs(uncached, members, pairs, settings)

    result, cost = time_call(lambda: compute_posteriors(**sides), 5)
    assert np.abs(result[4] - h4).max() < 1e-6
    costs = {"the arithmetic": cost, "from memory to the table": time_call(build_table, 5)[1]}
    for label, cost in (costs | {"the command, from text to store": command_cost}).items():
        print(f"Locusmith, {label}: {h4.size / cost.cpu_seconds:,.0f} pairs a second ({cost})")
    locusmith_rate = h4.size / costs["from memory to the table"].cpu_seconds
    if options.rscript:
        for side, count in ("left", 20), ("right", 100):
            pd.DataFrame(sides[side][:count]).to_csv(directory / f"{side}.csv", index=False)
        result = run_r(options.rscript, COLOC_BF_BF_SCRIPT, directory)
        error = np.abs(h4[result["left"], result["right"]] - result["h4"]).max()
        assert error < 1e-6
        reference_measurement = len(result) / result["seconds"][0]
        print(
            f"coloc.bf_bf, on 20 by 100: {reference_measurement:,.0f} "
            f"({locusmith_rate / reference_measurement:,.0f} times; {error=:.0e})"
        )
    if options.gpu_coloc:
        seconds, _ = time_process([options.gpu_coloc, "-c", GPU_COLOC_SCRIPT, directory])
        # It works in single precision, and gives NaN where H3 rounds to nothing.
        errors = np.abs(np.load(directory / "h4.npy") - h4)
        assert np.nanmax(errors) < 1e-2
        print(f"gpu-coloc: error={np.nanmax(errors):.0e}, {np.isnan(errors).sum():,} NaN")
        for (label, cost), reference_measurement in zip(
            costs.items(), map(float, seconds.split()), strict=True
        ):
            times = reference_measurement / cost.cpu_seconds
            print(f"gpu-coloc, {label}: {h4.size / reference_measurement:,.0f} ({times:.1f} times)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rscript", default=shutil.which("Rscript"), help="one that has coloc")
    parser.add_argument("--gpu-coloc", help="a Python that has gpu-coloc")
    with tempfile.TemporaryDirectory() as temporary_directory:
        measure_speed(Path(temporary_directory), parser.parse_args())
