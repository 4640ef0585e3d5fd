"""Genotypes of three ancestries on continuous sequence, simulated with msprime."""

from dataclasses import dataclass
from pathlib import Path

import msprime
import numpy as np

SEQUENCE_LENGTH_BP = 12_000_000
MIN_MAF = 0.01
# Each ancestry's GWAS cohort, followed by other samples from which panels are taken.
COHORT_SIZES = {"EUR": 10_000, "EAS": 5_000, "AFR": 5_000}
MAX_PANEL_SIZES = {"EUR": 10_000, "EAS": 500, "AFR": 500}

_MUTATION_RATE = 1.4e-8
_MEAN_RECOMBINATION_RATE = 1.2e-8
_HOTSPOT_WIDTH_BP = 2_000
_HOTSPOT_SEQUENCE_FRACTION = 0.025
_HOTSPOT_RECOMBINATION_FRACTION = 0.8
_SPLIT_GENERATION, _BOTTLENECK_GENERATION = 900, 2_400


@dataclass(frozen=True)
class Genotypes:
    """Dosages by ancestry, each of shape (variants, samples)."""

    positions: np.ndarray
    cohorts: dict[str, np.ndarray]
    panels: dict[str, np.ndarray]


def _build_demography() -> msprime.Demography:
    demography = msprime.Demography()
    demography.add_population(name="AFR", initial_size=15_000, initially_active=True)
    for name, founder_size, final_size in (("EUR", 2_000, 30_000), ("EAS", 1_100, 35_000)):
        growth_rate = np.log(final_size / founder_size) / _SPLIT_GENERATION
        demography.add_population(name=name, initial_size=final_size, growth_rate=growth_rate)
    demography.add_population(name="OOA", initial_size=2_100)
    demography.add_population_split(_SPLIT_GENERATION, derived=["EUR", "EAS"], ancestral="OOA")
    demography.add_population_split(_BOTTLENECK_GENERATION, derived=["OOA"], ancestral="AFR")
    return demography


def _draw_recombination_map(rng: np.random.Generator) -> msprime.RateMap:
    edges = np.arange(0, SEQUENCE_LENGTH_BP + 1, _HOTSPOT_WIDTH_BP)
    is_hotspot = rng.random(len(edges) - 1) < _HOTSPOT_SEQUENCE_FRACTION
    hotspot_rates = is_hotspot * rng.exponential(size=len(is_hotspot))
    rates = _HOTSPOT_RECOMBINATION_FRACTION * hotspot_rates / hotspot_rates.mean()
    rates += 1 - _HOTSPOT_RECOMBINATION_FRACTION
    rates *= rng.lognormal(0, 0.5, SEQUENCE_LENGTH_BP // 10**6)[edges[:-1] // 10**6]
    return msprime.RateMap(position=edges, rate=rates * _MEAN_RECOMBINATION_RATE / rates.mean())


def _simulate_dosages(seed: int) -> dict[str, np.ndarray]:
    """Return `positions` and each ancestry's dosages, for variants common in any ancestry."""
    sample_sizes = {name: size + MAX_PANEL_SIZES[name] for name, size in COHORT_SIZES.items()}
    ancestry = msprime.sim_ancestry(
        sample_sizes,
        demography=_build_demography(),
        recombination_rate=_draw_recombination_map(np.random.default_rng(seed)),
        model=msprime.SMCK(1),
        random_seed=seed,
    )
    trees = msprime.sim_mutations(
        ancestry, _MUTATION_RATE, model=msprime.BinaryMutationModel(), random_seed=seed
    )
    ends = np.cumsum(list(sample_sizes.values()))
    haplotype_sets = np.split(trees.samples(), 2 * ends[:-1])
    heterozygosity = trees.diversity(haplotype_sets, windows="sites", span_normalise=False)
    is_common = heterozygosity.max(axis=1) > 1.5 * MIN_MAF
    trees = trees.delete_sites(np.flatnonzero(~is_common))
    dosages = np.empty((trees.num_sites, ends[-1]), np.int8)
    for index, variant in enumerate(trees.variants(copy=False)):
        dosages[index] = variant.genotypes[::2] + variant.genotypes[1::2]
    by_ancestry = dict(zip(sample_sizes, np.split(dosages, ends[:-1], axis=1), strict=True))
    return {"positions": trees.sites_position.astype(int) + 1} | by_ancestry


def load_genotypes(seed: int, cache_directory: Path) -> Genotypes:
    """Return the genotypes of `seed`, simulated once and then read from `cache_directory`."""
    paths = {name: cache_directory / f"{seed}.{name}.npy" for name in ("positions", *COHORT_SIZES)}
    if not all(path.exists() for path in paths.values()):
        cache_directory.mkdir(parents=True, exist_ok=True)
        for name, array in _simulate_dosages(seed).items():
            np.save(paths[name], array)
    arrays = {name: np.load(path, mmap_mode="r") for name, path in paths.items()}
    return Genotypes(
        np.array(arrays["positions"]),
        {name: arrays[name][:, :size] for name, size in COHORT_SIZES.items()},
        {name: arrays[name][:, size:] for name, size in COHORT_SIZES.items()},
    )
