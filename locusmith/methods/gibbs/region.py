"""A region's z-scores and LD, and the subtraction of effects through an imperfect panel."""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats, Ints
from locusmith.methods.ld import LD, slice_ld

# LD is followed this far for each unit of an effect's |z|, within the two limits. Heuristic.
_DISTANCE_BP_PER_Z = 100_000
_MIN_DISTANCE_BP, _MAX_DISTANCE_BP = 750_000, 3_000_000
_TAPER_FRACTION = 1 / 3
# The expected r^2 between two variants is 1 at 8 kb, and falls with the 1.5th power of their
# distance: 0.002 at 500 kb. Set on simulated Europeans.
_FULL_LD_DISTANCE_BP, _LD_DECAY_EXPONENT = 8_000, 1.5
# That expectation doubles for variants with this heterozygosity. Set on simulated Europeans.
_LONG_HAPLOTYPE_HETEROZYGOSITY = 0.2
# The part of r^2 beyond this many squared standard errors is real at any distance. Heuristic.
_CLEAR_LD_CHI_SQUARE = 9


@dataclass(frozen=True)
class Region:
    """One study's variants on a stretch of a chromosome. Each array has shape (p,)."""

    z: Floats
    ld: LD
    positions: Ints  # sorted, in base pairs
    sampling_variance: float  # of r, from the size of the panel
    ld_variance: Floats  # of the error in r: at least `sampling_variance`
    frequencies: Floats  # in the panel; strictly between 0 and 1
    n_fraction: Floats | None = None  # sample size as a fraction of the study's, if it varies
    log_weight: Floats | None = None  # log prior weights, with a mean weight of 1

    def get_z_scale(self, indices: Ints | slice) -> Floats | float:
        """Return the factor by which missing samples reduce the z-scores at `indices`."""
        return 1.0 if self.n_fraction is None else np.sqrt(self.n_fraction[indices])


@dataclass(frozen=True)
class Prediction:
    """The z-scores that some effects cause at the variants of `span`. Arrays cover `span`."""

    span: slice
    r: Floats  # each variant's correlation with the sum of the effects
    z: Floats
    error_variance: Floats  # of `z`, from the panel's error


def predict_z(region: Region, indices: Ints, effects: Floats) -> Prediction:
    """Predict z-scores from `effects` at the sorted variants `indices`.

    Far from an effect, a small panel's r is mostly sampling noise, and subtracting it would hide
    other signals. Each r is therefore replaced by its posterior mean given the distance.
    """
    first, last = region.positions[indices[[0, -1]]].tolist()
    distance = _DISTANCE_BP_PER_Z * np.abs(effects).sum()
    distance = int(np.clip(distance, _MIN_DISTANCE_BP, _MAX_DISTANCE_BP))
    span = slice(*region.positions.searchsorted([first - distance, last + distance + 1]).tolist())
    positions, ld_variance = region.positions[span], region.ld_variance[span]
    dense_effects = np.zeros(len(positions))
    dense_effects[indices - span.start] = effects
    z = slice_ld(region.ld, span).multiply(dense_effects).astype(float)
    explained = max(float(z @ dense_effects), float(np.finfo(np.float32).eps))
    r = z / np.sqrt(explained)
    distances = np.maximum(np.maximum(first - positions, positions - last), _FULL_LD_DISTANCE_BP)
    prior_r2 = (_FULL_LD_DISTANCE_BP / distances) ** _LD_DECAY_EXPONENT
    # Rare alleles are young, so their haplotypes are long, and few carriers estimate their r.
    heterozygosity = 2 * region.frequencies[span] * (1 - region.frequencies[span])
    at_effects = np.average(heterozygosity[indices - span.start], weights=np.abs(effects))
    rarity = 1 / np.sqrt(heterozygosity * at_effects)
    prior_r2 *= 1 + _LONG_HAPLOTYPE_HETEROZYGOSITY * rarity
    ld_variance = ld_variance * (1 + np.abs(r) * rarity / 2)
    prior_r2 += np.maximum(r * r - _CLEAR_LD_CHI_SQUARE * region.ld_variance[span], 0)
    reliability = prior_r2 / (prior_r2 + region.ld_variance[span])
    # Near |r| = 1 the error of r vanishes, and shrinking it would leave part of the effect.
    shrinkage = np.where(distances > _FULL_LD_DISTANCE_BP, 1 - (1 - reliability) * (1 - r * r), 1)
    # A step at the end of `span` would look like an effect that separates the proxies around it.
    shrinkage *= np.clip((1 - distances / distance) / _TAPER_FRACTION, 0, 1)
    z *= shrinkage * region.get_z_scale(span)
    return Prediction(span, r, z, reliability * ld_variance * explained)


class Residual:
    """The z-scores of a region minus predictions, with the variance that the panel's error adds."""

    def __init__(self, z: Floats) -> None:
        self.z, self.error_variance = z.copy(), np.zeros(len(z))

    def subtract(self, prediction: Prediction) -> None:
        self.z[prediction.span] -= prediction.z
        self.error_variance[prediction.span] += prediction.error_variance

    def restore(self, prediction: Prediction) -> None:
        """Undo `subtract`."""
        self.z[prediction.span] += prediction.z
        self.error_variance[prediction.span] -= prediction.error_variance
