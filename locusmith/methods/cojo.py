"""Conditional and joint analysis of summary statistics (Yang et al. 2012), as in GCTA.

The computation is on the z scale. With D_j = 2 f_j (1 - f_j) n_j and trait variance V, a variant
has z_j = b_j sqrt(D_j / V), and two z-scores have correlation C_jk = r_jk sqrt(n_min / n_max).
Only the columns of C for selected variants are computed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats
from locusmith.methods.ld import LD, make_column_getter
from locusmith.methods.ld_qc.mismatch import compute_ld_error_variance

MAX_COLLINEARITY_R2 = 0.9  # GCTA's default
# Minimum conditional |z| after allowing for panel error: a two-sided p of 1e-5. Heuristic.
_MIN_NOISE_ADJUSTED_Z = 4.42
_ALL_VARIANTS = slice(None)


@dataclass(frozen=True)
class Marginals:
    """Single-variant statistics of a region."""

    z: Floats  # (p,), on the scale of the total trait variance
    se: Floats  # (p,), such that beta = z * se
    n: Floats  # (p,), sample sizes; only their ratios matter


@dataclass(frozen=True)
class ConditionalStatistics:
    """Statistics of every variant, conditional on a set of variants."""

    z: Floats  # (p,); NaN for a variant that is collinear with the conditioning set
    noise_variance: Floats  # (p,), of z: 1 plus the contribution of panel error


@dataclass(frozen=True)
class JointStatistics:
    """Estimates for k variants fitted jointly. Each array has shape (k,)."""

    z: Floats
    beta: Floats
    se: Floats


def compute_marginals(beta: Floats, se: Floats, eaf: Floats, n: Floats) -> Marginals:
    """Convert (p,) arrays of summary statistics to COJO's scale.

    `n` is used only to estimate the trait variance. Each variant's sample size is inferred from
    its `beta`, `se` and `eaf`.
    """
    heterozygosity = 2 * eaf * (1 - eaf)
    explained_variance = heterozygosity * beta**2
    trait_variance = np.median(heterozygosity * n * se**2 + explained_variance * n / (n - 1))
    inferred_n = np.maximum(trait_variance - explained_variance, 0) / (heterozygosity * se**2) + 1
    scale = np.sqrt(trait_variance / (heterozygosity * inferred_n))
    return Marginals(beta / scale, scale, inferred_n)


class Cojo:
    """Conditional and joint analysis of one region.

    Args:
        statistics: Marginal statistics of p variants.
        ld: Their (p, p) correlations.
        ld_variance: Variance of the panel's error in r; see `ld_qc.mismatch`.
        collinearity: Maximum R^2 of a variant on the selected variants.
    """

    def __init__(
        self,
        statistics: Marginals,
        ld: LD,
        *,
        ld_variance: float = 0.0,
        collinearity: float = MAX_COLLINEARITY_R2,
    ) -> None:
        self._statistics, self._get_ld_column = statistics, make_column_getter(ld)
        self._ld_variance, self._max_r2 = ld_variance, collinearity

    def compute_conditional(self, indices: Sequence[int]) -> ConditionalStatistics:
        """Return the statistics of all variants, conditional on the variants at `indices`."""
        z = self._statistics.z
        if not indices:
            return ConditionalStatistics(z, np.ones(len(z)))
        r = self._get_ld_block(indices)
        is_collinear = np.einsum("ij,ij->j", np.linalg.inv(r[:, indices]) @ r, r) >= self._max_r2
        effects = np.zeros(len(z))
        effects[list(indices)] = self._solve_effects(indices)[0]
        fitted_z = effects[list(indices)] @ (r * self._compute_sample_overlap(indices))
        noise_variance = 1 + self._ld_variance * compute_ld_error_variance(effects, fitted_z)
        return ConditionalStatistics(np.where(is_collinear, np.nan, z - fitted_z), noise_variance)

    def fit_joint(self, indices: Sequence[int]) -> JointStatistics:
        """Return the joint estimates for the variants at `indices`, in that order."""
        effects, variances = self._solve_effects(indices)
        scale, sd = self._statistics.se[list(indices)], np.sqrt(variances)
        return JointStatistics(effects / sd, effects * scale, sd * scale)

    def select(self, min_z: float, max_variants: int) -> list[int]:
        """Run stepwise selection and return the sorted indices of at most `max_variants` variants.

        Selection starts from the largest |z|, so the result is never empty. Each round adds the
        variant with the largest conditional |z| above `min_z`, then drops variants whose joint |z|
        is below `min_z`. A rejected or dropped variant is not reconsidered.
        """
        selected = [int(np.argmax(np.abs(self._statistics.z)))]
        is_visited = np.zeros(len(self._statistics.z), bool)
        is_visited[selected] = True
        while len(selected) < max_variants:
            conditional = self.compute_conditional(selected)
            abs_z = np.abs(conditional.z)
            adjusted_z = abs_z / np.sqrt(conditional.noise_variance)
            exceeds_noise = adjusted_z > min(min_z, _MIN_NOISE_ADJUSTED_Z)
            candidates = np.flatnonzero(~is_visited & (abs_z > min_z) & exceeds_noise)
            for candidate in candidates[np.argsort(-abs_z[candidates], kind="stable")].tolist():
                is_visited[candidate] = True
                if self._is_identifiable([*selected, candidate]):
                    selected.append(candidate)
                    break
            else:
                break
            while len(selected) > 1:
                joint_z = np.abs(self.fit_joint(selected).z)
                if not joint_z.min() < min_z:
                    break
                del selected[int(np.argmin(joint_z))]
        return sorted(selected)

    def _is_identifiable(self, indices: list[int]) -> bool:
        """Return whether each variant's R^2 on the others is within the collinearity limit."""
        variance_inflation = np.diag(np.linalg.inv(self._get_ld_block(indices, indices)))
        return bool(
            variance_inflation.min() > 0 and 1 - 1 / variance_inflation.max() <= self._max_r2
        )

    def _solve_effects(self, indices: Sequence[int]) -> tuple[Floats, Floats]:
        """Return the joint effects on the z scale, and their variances."""
        indices = list(indices)
        r = self._get_ld_block(indices, indices)
        inverse = np.linalg.inv(r * self._compute_sample_overlap(indices, indices))
        return inverse @ self._statistics.z[indices], np.diag(inverse)

    def _compute_sample_overlap(
        self, rows: Sequence[int], columns: list[int] | slice = _ALL_VARIANTS
    ) -> Floats:
        n_ratio = self._statistics.n[columns] / self._statistics.n[list(rows), None]
        return np.sqrt(np.minimum(n_ratio, 1 / n_ratio))

    def _get_ld_block(
        self, rows: Sequence[int], columns: list[int] | slice = _ALL_VARIANTS
    ) -> Floats:
        return np.array([self._get_ld_column(row)[columns] for row in rows])
