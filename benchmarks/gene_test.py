"""The gene test on a simulated genome: 10 million variants, 20,000 genes and 500 samples.

    python -m benchmarks.gene_test [--chromosomes 22] [--people 500]

It times the two stages on harmonised variants. A second study with the same variants needs only the
second. MAGMA cannot be installed beside Locusmith, so the check is that null p-values are uniform.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.support.timing import time_call
from locusmith.genome.genotypes import pack_dosages
from locusmith.methods.ld import standardise
from locusmith.settings.genes import GeneTestSettings
from locusmith.simulate.haplotypes import SEGMENT_LENGTH_BP, simulate_segment
from locusmith.steps.genes.gene_test import build_gene_ld_table, run_gene_tests
from locusmith.store.tables.genes import GENE_LD, GENE_TESTS

MEGABASES, VARIANTS_PER_MB, GENE_COUNT = 130, 3500, 910  # per chromosome
# Human protein-coding genes have a median length of 28 kb and a mean of 68 kb.
MEDIAN_LENGTH_BP, LOG_SD, MAX_LENGTH_BP = 28_000, 1.35, 2_300_000


class SimulatedChromosome:
    """One segment repeated with permuted samples. It also stands in for the Panel."""

    def __init__(self, rng, segment):
        self.n_samples = segment.panel.shape[1]
        genotypes, calls, z = standardise(segment.panel), [], []
        for order in (rng.permutation(self.n_samples) for _ in range(MEGABASES)):
            calls.append(pack_dosages(segment.panel.take(order, axis=1)))
            z.append(genotypes @ rng.standard_normal(self.n_samples, np.float32))
        self._calls = np.concatenate(calls)
        self.variants = pd.DataFrame(
            {
                "pos": np.add.outer(
                    SEGMENT_LENGTH_BP * np.arange(MEGABASES), segment.positions
                ).ravel(),
                "z": np.concatenate(z),
                "n": 1e5,
                "panel_row": np.arange(len(self._calls)),
                "panel_eaf": np.tile(segment.panel.mean(axis=1) / 2, MEGABASES),
            }
        )
        starts = np.sort(rng.integers(1, SEGMENT_LENGTH_BP * MEGABASES, GENE_COUNT))
        lengths = (
            rng.lognormal(np.log(MEDIAN_LENGTH_BP), LOG_SD, GENE_COUNT)
            .clip(500, MAX_LENGTH_BP)
            .astype(int)
        )
        self.genes = pd.DataFrame(
            {"gene_id": starts.astype(str), "chrom": "1", "strand": "+", "start": starts}
        ).assign(end=starts + lengths)

    def read_calls(self, chrom, panel_rows):
        return self._calls[panel_rows]


def time_gene_tests(chromosome):
    inputs, settings = (chromosome.variants, chromosome.genes), GeneTestSettings()
    ld, ld_cost = time_call(lambda: build_gene_ld_table(*inputs, chromosome, settings)[GENE_LD])
    tests, test_cost = time_call(
        lambda: run_gene_tests("s", *inputs, ld, chromosome.n_samples, settings)
    )
    return tests[GENE_TESTS], ld_cost, test_cost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chromosomes", type=int, default=22)
    parser.add_argument("--people", dest="sample_count", type=int, default=500)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    segment = simulate_segment(rng, VARIANTS_PER_MB, 500, options.sample_count)
    runs = [time_gene_tests(SimulatedChromosome(rng, segment)) for _ in range(options.chromosomes)]
    tests, ld_cost, test_cost = zip(*runs, strict=True)
    tests = pd.concat(tests)
    null_fraction = (tests["neg_log10_p"] > -np.log10(0.05)).mean()
    assert 0.03 < null_fraction < 0.07, "null p-values are not uniform"
    ld_seconds, test_seconds = (
        sum(cost.cpu_seconds for cost in costs) for costs in (ld_cost, test_cost)
    )
    print(f"{len(tests):,} genes of {tests['n_variants'].mean():.0f} variants on average")
    print(f"fraction of null p under 0.05: {null_fraction:.4f}")
    print(f"first study: {ld_seconds + test_seconds:.3g} CPU s, {test_cost[-1].peak_gb:.2f} GB")
    cost_fraction = test_seconds / (ld_seconds + test_seconds)
    print(f"second study: {test_seconds:.3g} CPU s, {cost_fraction:.2f} of the first")


if __name__ == "__main__":
    main()
