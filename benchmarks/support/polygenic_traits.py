"""Simulated biobank-like traits: clusters of causal variants on a background of weak effects.

One sequence of genotypes is reused as every chromosome, with new causal variants on each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.support.coalescent import MIN_MAF, Genotypes
from locusmith.formats.genotypes.plink import write_bed_files
from locusmith.genome.genotypes import pack_dosages
from locusmith.methods.ld import standardise

SAMPLE_SIZES = {"EUR": 600_000, "EAS": 250_000, "AFR": 150_000}
STRONG_ABS_Z = 6  # power is measured on causal variants with a larger effect on the EUR z scale

_GENES_PER_MB, _GENE_FLANK_BP, _MEAN_EXTRA_CAUSAL_COUNT = 0.7, 150_000, 1.5
_MIN_ABS_Z, _MEAN_LOG_EXCESS, _MAX_ABS_Z = 4.5, 0.55, 60
_WEAK_EFFECTS_PER_MB, _WEAK_EFFECT_SD = 8, 1.3
_ANCESTRY_EFFECT_SD = 0.3
# Beyond this, a cohort of 10,000 has chance LD that a study of 600,000 would not have.
_TAPER_START_BP, _TAPER_END_BP = 1_500_000, 2_500_000
_BLOCK_SIZE = 2_000


@dataclass(frozen=True)
class Trait:
    """`effects` and each `z` have shape (chromosomes, variants); z is NaN if untested."""

    positions: np.ndarray
    effects: np.ndarray  # on the EUR z scale
    z: dict[str, np.ndarray]
    frequencies: dict[str, np.ndarray]


def simulate_trait(
    genotypes: Genotypes,
    rng: np.random.Generator,
    chromosome_count: int = 18,
    ancestries: Sequence[str] = ("EUR",),
) -> Trait:
    """Draw causal variants among those common in EUR, and z ~ N(R b, R) in each of `ancestries`."""
    positions = genotypes.positions
    frequencies = {name: genotypes.cohorts[name].mean(axis=1) / 2 for name in ("EUR", *ancestries)}
    is_tested = {name: np.minimum(f, 1 - f) > MIN_MAF for name, f in frequencies.items()}
    information = {name: 2 * f * (1 - f) * SAMPLE_SIZES[name] for name, f in frequencies.items()}
    effects = np.zeros((chromosome_count, len(positions)))
    for row in effects:
        row[is_tested["EUR"]] = _draw_effects(rng, positions[is_tested["EUR"]])
    z = {}
    for name in ancestries:
        scaled = effects * np.sqrt(information[name] / np.maximum(information["EUR"], 1))
        if name != "EUR":
            scaled *= rng.normal(1, _ANCESTRY_EFFECT_SD, scaled.shape)
        indices = np.flatnonzero(is_tested[name] | scaled.any(axis=0))
        z[name] = np.full(effects.shape, np.nan)
        z[name][:, indices] = _draw_z(
            rng, genotypes.cohorts[name][indices], positions[indices], scaled[:, indices]
        )
        z[name][:, ~is_tested[name]] = np.nan
    return Trait(positions, effects, z, frequencies)


def _draw_effects(rng: np.random.Generator, positions: np.ndarray) -> np.ndarray:
    effects, megabases = np.zeros(len(positions)), np.ptp(positions) / 1e6
    weak = rng.choice(len(positions), rng.poisson(_WEAK_EFFECTS_PER_MB * megabases), replace=False)
    effects[weak] = rng.normal(0, _WEAK_EFFECT_SD, len(weak))
    for centre in rng.choice(positions, rng.poisson(_GENES_PER_MB * megabases)):
        nearby = np.flatnonzero(np.abs(positions - centre) < _GENE_FLANK_BP)
        causal = rng.permutation(nearby)[: 1 + rng.poisson(_MEAN_EXTRA_CAUSAL_COUNT)]
        sizes = _MIN_ABS_Z * np.exp(rng.exponential(_MEAN_LOG_EXCESS, len(causal)))
        effects[causal] = np.minimum(sizes, _MAX_ABS_Z) * rng.choice([-1, 1], len(causal))
    return effects


def _draw_z(
    rng: np.random.Generator, dosages: np.ndarray, positions: np.ndarray, effects: np.ndarray
) -> np.ndarray:
    genotypes = standardise(np.asarray(dosages))
    z = rng.standard_normal((len(effects), genotypes.shape[1]), np.float32) @ genotypes.T
    causal = np.flatnonzero(effects.any(axis=0))
    for start in range(0, len(positions), _BLOCK_SIZE):
        block = slice(start, start + _BLOCK_SIZE)
        distances = np.abs(positions[causal, None] - positions[block])
        taper = np.clip((_TAPER_END_BP - distances) / (_TAPER_END_BP - _TAPER_START_BP), 0, 1)
        is_near = taper.any(axis=1)
        r = genotypes[causal[is_near]] @ genotypes[block].T
        z[:, block] += effects[:, causal[is_near]] @ (r * taper[is_near])
    return z


def build_variants(positions: np.ndarray, chromosome_count: int) -> pd.DataFrame:
    """Return the variants at `positions` on each chromosome, in order."""
    chroms = np.repeat(np.arange(1, chromosome_count + 1), len(positions))
    variants = pd.DataFrame({"chrom": chroms.astype(str), "pos": np.resize(positions, len(chroms))})
    rsids = "rs" + (chroms * 10**8 + variants["pos"]).astype(str)
    return variants.assign(rsid=rsids, effect_allele="G", other_allele="A")


def build_study(trait: Trait, ancestry: str = "EUR") -> pd.DataFrame:
    """Return the summary statistics of the variants that `ancestry` tested."""
    z, n = trait.z[ancestry], SAMPLE_SIZES[ancestry]
    is_tested = np.isfinite(z[0])
    eaf = np.tile(trait.frequencies[ancestry][is_tested], len(z))
    se = (2 * eaf * (1 - eaf) * n) ** -0.5
    variants = build_variants(trait.positions[is_tested], len(z))
    return variants.assign(beta=z[:, is_tested].ravel() * se, se=se, eaf=eaf, n=n)


def write_panel(
    prefix: Path, positions: np.ndarray, dosages: np.ndarray, chromosome_count: int = 18
) -> None:
    """Write `dosages` (variants, samples) as every chromosome of a PLINK panel."""
    calls = np.tile(pack_dosages(np.asarray(dosages)), (chromosome_count, 1))
    write_bed_files(prefix, build_variants(positions, chromosome_count), calls, dosages.shape[1])


def label_variants(trait: Trait, credible_sets: pd.DataFrame) -> pd.DataFrame:
    """Return rows of the credible_sets table with each variant's true `effect`."""
    chromosome_indices = credible_sets["chrom"].astype(int) - 1
    variant_indices = np.searchsorted(trait.positions, credible_sets["pos"])
    return credible_sets.assign(effect=trait.effects[chromosome_indices, variant_indices])
