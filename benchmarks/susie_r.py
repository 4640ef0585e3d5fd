"""SuSiE from genotypes against susieR at its defaults, on simulated loci with three signals.

    python -m benchmarks.susie_r [--loci 10] [--peer-loci 1] [--peer-up-to 10000]

susieR's time is nearly all spent on the LD matrix, so it is given only the first loci of each size.
It needs over 6 GB at 10,000 variants.
"""

import tempfile
import tracemalloc
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from benchmarks.support.timing import time_call, time_process
from locusmith.genome.genotypes import pack_dosages, unpack_calls
from locusmith.methods.ld import GenotypeLD, standardise
from locusmith.settings.finemap import FinemapSettings
from locusmith.simulate.association import LocusSimulator
from locusmith.simulate.haplotypes import simulate_segment
from locusmith.steps.finemap.susie import find_susie_signals

SIZES = [(5000, 503), (10_000, 503), (50_000, 503), (5000, 10_000)]

# The settings that susieR 2 advises for an external panel.
ROBUST_OPTIONS = ', R_finite = samples, R_mismatch = "eb_mix"'

_SCRIPT = """
suppressMessages(library(susieR))
a <- commandArgs(TRUE); p <- as.integer(a[2]); samples <- as.integer(a[3])
z <- readBin(file.path(a[1], "z"), "double", p)
X <- matrix(readBin(file.path(a[1], "X"), "double", p * samples), samples, p)
cpu <- system.time({
  R <- crossprod(X); diag(R) <- 1
  fit <- suppressWarnings(susie_rss(z, R, n = as.numeric(a[4])OPTIONS))
})
cat(cpu[[1]] + cpu[[2]], "\n"); cat(fit$pip, "\n")
for (set in fit$sets$cs) cat(set - 1, "\n")
"""


@dataclass(frozen=True)
class SusieRFit:
    cpu_seconds: float  # for the LD matrix and the fit; starting R and reading are left out
    peak_gb: float
    pip: np.ndarray
    sets: list[np.ndarray]


def run_susie_r(z: np.ndarray, ld: GenotypeLD, n: int, options: str = "") -> SusieRFit:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        z.astype(float).tofile(directory / "z")
        ld.genotypes.astype(float).tofile(directory / "X")
        (directory / "fit.R").write_text(_SCRIPT.replace("OPTIONS", options))
        sizes = map(str, [*ld.genotypes.shape, n])
        output, cost = time_process(["Rscript", directory / "fit.R", directory, *sizes])
    seconds, pip, *sets = (np.array(line.split(), float) for line in output.splitlines())
    return SusieRFit(
        float(seconds[0]), cost.peak_gb, pip, [members.astype(int) for members in sets]
    )


def measure_size(variants: int, sample_count: int, loci: int, peer_loci: int) -> dict[str, float]:
    """Return the mean CPU time for a locus, from packed genotypes to graded signals."""
    rng = np.random.default_rng(1)
    external_simulator = LocusSimulator(simulate_segment(rng, variants, 2000, sample_count))
    in_sample_simulator = LocusSimulator(
        replace(external_simulator.segment, cohort=external_simulator.segment.panel)
    )
    common = np.flatnonzero(in_sample_simulator.segment.panel.var(axis=1, dtype=np.float32) > 0.02)
    calls, timings = pack_dosages(in_sample_simulator.segment.panel), []

    def run_locusmith(study, *, in_sample):
        ld = GenotypeLD(standardise(unpack_calls(calls, sample_count)))
        return find_susie_signals(study, ld, FinemapSettings(in_sample_ld=in_sample))

    for index in range(loci):
        effects = np.zeros(len(calls))
        effects[rng.choice(common, 3)] = rng.uniform(6, 20, 3) * rng.choice([-1, 1], 3)
        study, external_study = (
            in_sample_simulator.simulate_study(rng, effects),
            external_simulator.simulate_study(rng, effects),
        )
        signals, in_sample = time_call(partial(run_locusmith, study, in_sample=True))
        _, default = time_call(partial(run_locusmith, external_study, in_sample=False))
        timings.append({"in sample, s": in_sample.cpu_seconds, "default, s": default.cpu_seconds})
        if index < peer_loci:
            reference = run_susie_r(
                study["z"].to_numpy(), in_sample_simulator.panel_ld, in_sample_simulator.n
            )
            np.testing.assert_allclose(
                signals[0].pip, reference.pip[signals[0].variant_indices], atol=0.02
            )
            timings[-1] |= {"susieR, s": reference.cpu_seconds, "susieR, GB": reference.peak_gb}
    tracemalloc.start()
    run_locusmith(external_study, in_sample=False)
    allocated = tracemalloc.get_traced_memory()[1] / 1e9
    tracemalloc.stop()
    return {"allocated, GB": allocated, **pd.DataFrame(timings).mean()}


def main(loci: int = 10, peer_loci: int = 1, peer_up_to: int = 10_000):
    sizes = {}
    for variants, sample_count in SIZES:
        run_reference = variants <= peer_up_to and sample_count < 1000
        name = f"{variants:,} variants, {sample_count:,} samples"
        sizes[name] = measure_size(variants, sample_count, loci, peer_loci * run_reference)
    table = pd.DataFrame(sizes).T
    if "susieR, s" in table:
        for mode in ("in sample", "default"):
            table[f"{mode}, times"] = table["susieR, s"] / table[f"{mode}, s"]
    print(table.to_string(float_format="{:.3g}".format, na_rep=""))


if __name__ == "__main__":
    typer.run(main)
