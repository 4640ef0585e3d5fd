"""Do 95% credible sets contain a causal variant 95% of the time, with a small outside panel?

    python -m benchmarks.calibration [--rows WORD...] [--real PLINK.bed] [--r-loci 20]

All association statistics are simulated: one to three causal variants with z from 6 to 40, among
about 1,000 variants. Coverage is the fraction of sets that contain a causal variant, and power the
fraction of causal variants that are in a set. The method's thresholds were tuned on other seeds.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.susie_r import run_susie_r
from locusmith.formats.genotypes.plink import BedFiles
from locusmith.genome.genotypes import unpack_calls
from locusmith.methods.ld import GenotypeLD
from locusmith.settings.finemap import FinemapSettings
from locusmith.simulate.association import LocusSimulator
from locusmith.simulate.haplotypes import Segment, simulate_segment
from locusmith.steps.finemap.cojo import find_cojo_signals
from locusmith.steps.finemap.gibbs import find_gibbs_signals
from locusmith.steps.finemap.loci import Study
from locusmith.steps.finemap.susie import find_susie_inf_signals, find_susie_signals

VARIANT_COUNT, COHORT_SIZE, LOCI_PER_SEGMENT = 1000, 4000, 10
MIN_Z = 5.45  # p = 5e-8
METHODS = {
    "gibbs": find_gibbs_signals,
    "susie": find_susie_signals,
    "susie-inf": find_susie_inf_signals,
    "cojo": lambda variants, ld, settings: find_cojo_signals(
        variants, ld, Study(), settings, MIN_Z, max_signals=10
    ),
}
PIP_BINS = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1.01]


@dataclass(frozen=True)
class Scenario:
    name: str  # also seeds the random generator
    panel: int = 500
    fst: float = 0.0
    causal: tuple[int, int] = (1, 3)
    max_z: float = 40
    partial: float = 0.0  # the fraction of variants that are measured in 60% of the study
    hidden: tuple[str, ...] = ()  # columns missing from the study's file
    swapped: float = 0.0  # the fraction of variants whose alleles are swapped
    absent: float = 0.0  # the fraction of variants missing from the panel
    real: bool = False
    # Standard errors as in a large study. Those of a small cohort resemble a variable N.
    hardy_weinberg: bool = False
    plotted: bool = False


SCENARIOS = [
    Scenario("same population", plotted=True),
    Scenario("uneven N, given", partial=1 / 3, plotted=True),
    Scenario("uneven N, inferred from SE", partial=1 / 3, hidden=("n",)),
    Scenario("uneven N, no frequencies either", partial=1 / 3, hidden=("n", "eaf")),
    Scenario("sister population", fst=0.01, plotted=True),
    Scenario("sister population, no N or frequencies", fst=0.01, hidden=("n", "eaf")),
    Scenario("one causal variant", causal=(1, 1)),
    Scenario("three to five weak variants (z 6 to 10)", causal=(3, 5), max_z=10),
    Scenario("1% of alleles swapped", swapped=0.01),
    Scenario("panel lacks half the variants", absent=0.5),
    Scenario("panel of 100", panel=100),
    Scenario("panel of 250", panel=250),
    Scenario("panel of 2,000", panel=2000),
    Scenario("real haplotypes split in two", real=True, plotted=True),
    Scenario("real haplotypes, a large study's SE", real=True, hardy_weinberg=True, plotted=True),
]


def generate_segments(
    scenario: Scenario, rng: np.random.Generator, real: Path | None
) -> Iterator[Segment]:
    while not scenario.real:
        yield simulate_segment(rng, VARIANT_COUNT, COHORT_SIZE, scenario.panel, scenario.fst)
    files = BedFiles(real)
    positions = files.read_variants()["pos"].to_numpy()
    dosages = unpack_calls(files.read_all_calls(len(positions)), files.count_samples())
    while True:
        indices = rng.integers(len(positions) - VARIANT_COUNT) + np.arange(VARIANT_COUNT)
        cohort, panel = np.array_split(rng.permutation(dosages[indices], axis=1), 2, axis=1)
        common = np.abs(cohort.mean(axis=1) - 1) <= 0.98
        yield Segment(positions[indices][common], cohort[common], panel[common])


def generate_loci(scenario: Scenario, rng: np.random.Generator, real: Path | None):
    """Yield (simulator, study, panel LD, error-free study, causal indices) indefinitely."""
    for segment in generate_segments(scenario, rng, real):
        simulator, size = LocusSimulator(segment), len(segment.positions)
        for _ in range(LOCI_PER_SEGMENT):
            causal = rng.choice(size, rng.integers(*scenario.causal, endpoint=True), replace=False)
            effects = np.zeros(size)
            effects[causal] = rng.uniform(6, scenario.max_z, len(causal))
            effects *= rng.choice([-1, 1], size)
            partial = rng.random(size) < scenario.partial if scenario.partial else None
            study, ld = simulator.simulate_study(rng, effects, partial), simulator.panel_ld
            study["z"] *= np.where(rng.random(size) < scenario.swapped, -1, 1)
            if scenario.hardy_weinberg:
                study["se"] = (2 * study["n"] * study["eaf"] * (1 - study["eaf"])) ** -0.5
            study[list(scenario.hidden)] = np.nan
            if scenario.absent:
                absent = rng.random(size) < scenario.absent
                study.loc[absent, ["panel_row", "panel_eaf"]] = -1, np.nan
                ld = GenotypeLD(ld.genotypes[~absent])
            yield simulator, study, ld, simulator.simulate_study(rng, effects), causal


def get_set_members(signal):
    return signal.set_indices


def compute_metrics(results) -> dict[str, float]:
    """Return coverage, power and median set size from (sets, causal indices) for each locus."""
    covered = [
        np.isin(causal, set_members).any() for sets, causal in results for set_members in sets
    ]
    detected = [
        any(v in set_members for set_members in sets) for sets, causal in results for v in causal
    ]
    size = np.median([len(set_members) for sets, _ in results for set_members in sets])
    return {"coverage": np.mean(covered), "power": np.mean(detected), "size": size}


def measure_scenario(scenario: Scenario, options: argparse.Namespace):
    """Return the metrics, each set's grade and coverage, and each variant's PIP."""
    rng = np.random.default_rng([options.seed, *scenario.name.encode()])
    results, graded, pips = defaultdict(list), [], []
    source = islice(generate_loci(scenario, rng, options.real), options.loci)
    for index, (simulator, study, ld, ideal, causal) in enumerate(source):
        signals = METHODS[options.method](study, ld, FinemapSettings())
        # Sets of tags claim no coverage. They are counted separately, by grade.
        results["ours"].append(([get_set_members(s) for s in signals if not s.tags_only], causal))
        for signal in signals:
            grade = "tags" if signal.tags_only else signal.grade
            graded.append((grade, np.isin(causal, get_set_members(signal)).any()))
        pips.append(np.column_stack([signals[0].pip, np.isin(signals[0].variant_indices, causal)]))
        if index % 3 == 0:
            exact = METHODS[options.method](
                ideal, simulator.cohort_ld, FinemapSettings(in_sample_ld=True)
            )
            results["in-sample LD"].append((list(map(get_set_members, exact)), causal))
        if index % LOCI_PER_SEGMENT == 0 and index < options.r_loci * LOCI_PER_SEGMENT:
            indices = np.flatnonzero(study["panel_row"] >= 0)
            sets = run_susie_r(study["z"].to_numpy()[indices], ld, simulator.n).sets
            results["susieR"].append(([indices[set_members] for set_members in sets], causal))
    metrics = {
        (method, name): x
        for method, method_results in results.items()
        for name, x in compute_metrics(method_results).items()
    }
    has_second_set = [len(sets) > 1 for sets, causal in results["ours"] if len(causal) == 1]
    metrics["one causal", "second set"] = np.mean(has_second_set) if has_second_set else np.nan
    return metrics, graded, np.concatenate(pips)


def compute_reliability(pips: np.ndarray) -> pd.DataFrame:
    frame = pd.DataFrame(pips, columns=["pip", "causal"])
    bins = frame.groupby(pd.cut(frame["pip"], PIP_BINS), observed=True)
    return bins.mean().assign(variants=bins.size())


def plot_reliability(curves: dict[str, pd.DataFrame], path: Path) -> None:
    figure = Figure((5, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="mean PIP", ylabel="fraction of variants that are causal")
    axes.axline((0, 0), (1, 1), color="0.7", linewidth=1)
    for name, curve in curves.items():
        axes.plot(curve["pip"], curve["causal"], marker="o", markersize=3, label=name)
    axes.legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", default=[""], help="Only rows named with these words.")
    parser.add_argument("--method", choices=METHODS, default="gibbs")
    parser.add_argument("--loci", type=int, default=400)
    parser.add_argument("--seed", type=int, default=70105)
    parser.add_argument("--real", type=Path, help="A dense .bed file of real genotypes.")
    parser.add_argument("--r-loci", type=int, default=0, help="Loci of each row to give susieR.")
    parser.add_argument("--plot", type=Path, help="Where to save the reliability plot.")
    options = parser.parse_args()
    table, graded, curves = {}, [], {}
    for scenario in SCENARIOS:
        if any(word in scenario.name for word in options.rows) and (
            options.real or not scenario.real
        ):
            table[scenario.name], grades, pips = measure_scenario(scenario, options)
            graded += grades
            if scenario.plotted:
                curves[scenario.name] = compute_reliability(pips)
    print(pd.DataFrame(table).T.round(3).to_string(), end="\n\n")
    by_grade = pd.DataFrame(graded, columns=["grade", "covered"]).groupby("grade")["covered"]
    print(by_grade.agg(sets="size", coverage="mean").round(3), end="\n\n")
    if options.plot:
        print(pd.concat(curves).round(3).to_string())
        plot_reliability(curves, options.plot)


if __name__ == "__main__":
    main()
