"""Joint fine-mapping of cohorts that share causal variants, with correlated effect sizes.

The meta-analysis defines the blocks and their candidates. Within a block each cohort has its own
z-scores, LD and panel error, and its own sizes for the other effects. A variant's effect in cohort
c, on that cohort's z scale, is a_c (x + e_c): x is shared, e_c is independent, and a_c^2 is the
cohort's fraction of the information about the variant.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Bools, Floats, Ints
from locusmith.methods.gibbs.blocks import Anchor, Block
from locusmith.methods.gibbs.likelihood import BlockLikelihood, Statistics, build_block_likelihood
from locusmith.methods.gibbs.prior import Prior
from locusmith.methods.gibbs.region import Prediction, Region, Residual, predict_z

# The prior on the correlation of an allelic effect between cohorts, with equal weights. Set on
# simulated polygenic traits.
EFFECT_CORRELATIONS = (0.99, 0.8)
# An untested variant is imputed from this many of its best proxies. Both are heuristic.
_IMPUTATION_PROXY_COUNT, _IMPUTATION_RIDGE = 8, 0.01


@dataclass(frozen=True)
class CohortRegion:
    """One cohort at the variants of the meta-analysis's region. Arrays have shape (p,)."""

    region: Region  # its z is ignored where not `is_tested`
    is_tested: Bools  # the cohort has both a z-score and LD
    precision: Floats  # 1 / se^2 at the cohort's full N. An untested variant is imputed if not 0


class JointModel:
    """The residuals of `cohorts`, after subtracting the effects of every block but the open one."""

    def __init__(self, cohorts: Sequence[CohortRegion], anchors: list[Anchor]) -> None:
        self._cohorts = cohorts
        precision = np.array([cohort.precision for cohort in cohorts])
        self._scales = np.sqrt(precision / np.maximum(precision.sum(axis=0), 1e-30))
        self._residuals = [Residual(cohort.region.z) for cohort in cohorts]
        self._predictions: dict[int, list[tuple[Residual, Prediction]]] = {}
        for anchor in anchors:
            indices = np.array([anchor.index])
            for cohort, scales, residual in zip(
                cohorts, self._scales, self._residuals, strict=True
            ):
                if not cohort.precision[anchor.index]:
                    continue
                measured_effects = residual.z[indices] / cohort.region.get_z_scale(indices)
                effects = np.where(
                    cohort.is_tested[indices], measured_effects, anchor.effect * scales[indices]
                )
                if effects.any():
                    residual.subtract(prediction := predict_z(cohort.region, indices, effects))
                    self._predictions.setdefault(anchor.index, []).append((residual, prediction))

    def open_block(
        self, block: Block, candidates: Ints, distances: Floats, prior: Prior
    ) -> JointBlock:
        """Restore the anchors of `block`, and return its model at the variants `candidates`."""
        for anchor in block.anchors:
            for residual, prediction in self._predictions.pop(anchor.index, []):
                residual.restore(prediction)
        strongest, likelihoods, all_scales = block.anchors[0].index, [], []
        for cohort, scales, residual in zip(
            self._cohorts, self._scales, self._residuals, strict=True
        ):
            region = cohort.region
            z, r, accuracy = impute_untested(
                residual.z[candidates],
                region.ld.between(candidates, candidates),
                cohort.is_tested[candidates],
                cohort.precision[candidates] > 0,
            )
            all_scales.append(np.append(scales[candidates] * accuracy, 0))
            # A cohort's background of weak effects is in proportion to its information.
            background = (prior.residual_variance - 1) * np.mean(scales**2)
            variance = float(1 + background + max(residual.error_variance[strongest], 0))
            likelihoods.append(
                build_block_likelihood(region, candidates, strongest, z, r, distances, variance)
            )
        return JointBlock(likelihoods, np.array(all_scales, np.float32), prior)

    def close_block(self, block: JointBlock, candidates: Ints, states: Ints) -> None:
        """Subtract each cohort's mean effects over the sampled `states` (samples, slots)."""
        for cohort, likelihood, residual in zip(
            self._cohorts, block.likelihoods, self._residuals, strict=True
        ):
            sizes = likelihood.estimate_effects(states)
            effects = np.bincount(states.ravel(), sizes.ravel())[: len(candidates)] / len(states)
            if len(used := np.flatnonzero(effects)):
                residual.subtract(predict_z(cohort.region, candidates[used], effects[used]))


@dataclass(frozen=True)
class JointBlock:
    likelihoods: list[BlockLikelihood]
    scales: Floats  # (cohorts, variants + 1), a_c
    prior: Prior

    def compute_log_bf(self, others: Ints) -> Floats:
        """Return the log Bayes factors given the effects at `others` (chains, effects)."""
        statistics = [likelihood.compute_statistics(others) for likelihood in self.likelihoods]
        return compute_joint_log_bf(
            statistics, self.scales, self.prior.variances, self.prior.weights
        )


def compute_joint_log_bf(
    statistics: Sequence[Statistics], scales: Floats, variances: Floats, weights: Floats
) -> Floats:
    """Combine each cohort's `statistics` into log Bayes factors of shape (chains, variants).

    x + e_c has one of `variances`, with prior `weights`. Integrating out each e_c leaves evidence
    about x alone, so no matrix is inverted. `scales` has shape (cohorts, variants).
    """
    correlations = np.array(EFFECT_CORRELATIONS, np.float32)[:, None, None, None]
    shared_variance = correlations * variances[:, None, None]
    cohort_specific_variance = variances[:, None, None] - shared_variance
    shape = (*shared_variance.shape[:2], *statistics[0][0].shape)
    chi_square, shared_score, shared_precision = np.zeros((3, *shape), np.float32)
    determinant = np.ones(shape)
    for (score, information, variance), scale in zip(statistics, scales, strict=True):
        slope = scale * information
        score, precision = slope * score / variance, slope * slope / variance
        inflation = 1 + cohort_specific_variance * precision
        shrunk_score = score / inflation
        chi_square += shrunk_score * score
        shared_score += shrunk_score
        shared_precision += precision / inflation
        determinant *= inflation
    inflation = 1 + shared_variance * shared_precision
    chi_square = (
        cohort_specific_variance * chi_square + shared_variance * shared_score**2 / inflation
    )
    log_bf = (chi_square - np.log(determinant * inflation).astype(np.float32)) / 2
    largest = log_bf.max(axis=(0, 1))
    mixture = np.exp(np.maximum(log_bf - largest, -60)).mean(axis=0)
    return largest + np.log(np.tensordot(weights, mixture, 1))


def impute_untested(
    z: Floats, r: Floats, is_tested: Bools, is_imputable: Bools
) -> tuple[Floats, Floats, Floats]:
    """Replace each untested variant by its regression on tested ones, or by nothing.

    A causal variant that a cohort did not test still shows in its proxies, which would otherwise
    take that cohort's evidence. Returns the new `z` (p,) and `r` (p, p), and each variant's
    correlation with its replacement: 1 if tested, and 0 if not `is_imputable`.
    """
    tested, targets = np.flatnonzero(is_tested), np.flatnonzero(~is_tested & is_imputable)
    z, accuracy, new_r = (
        np.where(is_tested, z, 0),
        is_tested.astype(float),
        r * np.outer(is_tested, is_tested),
    )
    if not (len(tested) and len(targets)):
        return z, new_r, accuracy
    order = np.argsort(-np.abs(r[np.ix_(targets, tested)]), axis=1, kind="stable")
    proxies = tested[order[:, :_IMPUTATION_PROXY_COUNT]]
    proxy_r, target_r = r[proxies[:, :, None], proxies[:, None, :]], r[targets[:, None], proxies]
    ridge = _IMPUTATION_RIDGE * np.eye(proxies.shape[1])
    coefficients = np.linalg.solve(proxy_r + ridge, target_r[..., None])[..., 0]
    variance = np.einsum("ti,tij,tj->t", coefficients, proxy_r, coefficients)
    coefficients /= np.sqrt(np.maximum(variance, 1e-12))[:, None]
    accuracy[targets] = (coefficients * target_r).sum(axis=1)
    z[targets] = (coefficients * z[proxies]).sum(axis=1)
    new_r[targets] = np.einsum("ti,tip->tp", coefficients, new_r[proxies])
    new_r[:, targets] = np.einsum("ti,pti->pt", coefficients, new_r[:, proxies])
    return z, new_r, accuracy
