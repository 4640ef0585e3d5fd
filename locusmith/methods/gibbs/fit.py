"""Fine-maps a region by averaging over causal configurations, one LD block at a time."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats, Ints
from locusmith.methods.gibbs.blocks import (
    Anchor,
    Block,
    partition_region,
    select_anchors,
    select_candidates,
)
from locusmith.methods.gibbs.joint import CohortRegion, JointModel
from locusmith.methods.gibbs.likelihood import build_block_likelihood
from locusmith.methods.gibbs.prior import Prior, estimate_prior
from locusmith.methods.gibbs.region import Prediction, Region, Residual, predict_z
from locusmith.methods.gibbs.sampler import Samples, Schedule, sample_configurations
from locusmith.methods.gibbs.signals import SampledSignal, compute_pips, extract_signals
from locusmith.methods.ld import LD

# p = 1e-5, the usual threshold for a secondary signal (Mountjoy et al. 2021).
MIN_SIGNAL_Z = 4.42
# The second schedule runs only if the chains of the first disagree. Set on simulated traits.
_SCHEDULES = (
    Schedule(chain_count=6, burn_in_sweeps=5, kept_sweeps=10),
    Schedule(chain_count=12, burn_in_sweeps=12, kept_sweeps=16),
)
_MAX_COVERAGE_ERROR = 0.08
# A block with no stronger anchor is too weak to give a signal, and is not sampled.
MIN_SAMPLED_Z = 4.0
_SLOTS_PER_ANCHOR, _SPARE_SLOTS, _MAX_SLOTS = 2, 4, 64
_MIN_FREQUENCY = 1e-4
# Even a study's own LD predicts a z of 100 only to within about 1: covariates, imputation and
# non-linear models all intervene. Set on simulated polygenic traits.
_IN_SAMPLE_LD_VARIANCE = 1e-4


@dataclass(frozen=True)
class GibbsSignal:
    """One association. Arrays have shape (p,)."""

    probability: float  # that it is real and distinct from the other signals
    proxy_probability: float  # that its causal variant is a proxy of its lead
    posterior: Floats  # of being its causal variant, given that; sums to 1
    conditional_z: Floats  # after subtracting all other effects
    residual_variance: float  # of `conditional_z`, with the background and the panel's error
    converged: bool


@dataclass(frozen=True)
class GibbsFit:
    """The signals of a region, strongest block first. Arrays have shape (p,)."""

    signals: list[GibbsSignal]
    pip: Floats
    prior: Prior


def gibbs(
    z: Floats,
    ld: LD,
    positions: Ints,
    *,
    frequencies: Floats | None = None,
    in_sample: bool = False,
    prior_weights: Floats | None = None,
) -> GibbsFit:
    """Fine-map (p,) `z` at sorted `positions`, in base pairs. The result is deterministic.

    Args:
        ld: LD from a panel of the study's population, or the study's own if `in_sample`.
        frequencies: (p,) allele frequencies in the panel. The LD of rare variants is less certain.
        prior_weights: (p,) relative prior odds of being causal.
    """
    sampling_variance = get_min_ld_variance(ld, in_sample=in_sample)
    region = Region(
        z,
        ld,
        positions,
        sampling_variance,
        np.full(len(z), sampling_variance),
        fill_frequencies(np.full(len(z), 0.5) if frequencies is None else frequencies),
        log_weight=None if prior_weights is None else np.log(prior_weights / prior_weights.mean()),
    )
    return fit_region(region, *select_anchors(region))


def get_min_ld_variance(ld: LD, *, in_sample: bool) -> float:
    """Return the variance of the error in r if `ld` is from the study's population."""
    return _IN_SAMPLE_LD_VARIANCE if in_sample else max(1 / ld.n_samples, _IN_SAMPLE_LD_VARIANCE)


def fill_frequencies(frequencies: Floats) -> Floats:
    """Return `frequencies` strictly between 0 and 1, with unknown ones taken as common."""
    return np.nan_to_num(frequencies, nan=0.5).clip(_MIN_FREQUENCY, 1 - _MIN_FREQUENCY)


def fit_region(
    region: Region, anchors: list[Anchor], residual: Residual, cohorts: Sequence[CohortRegion] = ()
) -> GibbsFit:
    """Sample each block of `region`, given the results of `select_anchors`. Modifies `residual`.

    If `region` is the meta-analysis of `cohorts`, their joint likelihood replaces its own.
    """
    prior = estimate_prior(
        np.array([anchor.effect for anchor in anchors if anchor.abs_z > MIN_SIGNAL_Z]),
        residual.z,
        residual.error_variance,
        int(np.ptp(region.positions)),
    )
    joint = JointModel(cohorts, anchors) if cohorts else None
    pip = np.zeros(len(region.z))
    block_signals: list[_BlockSignal] = []
    for rank, block in enumerate(partition_region(region, anchors)):
        if rank == 0 or block.anchors[0].abs_z > MIN_SAMPLED_Z:
            block_signals += _fit_block(region, block, prior, residual, pip, joint)
    signals: list[GibbsSignal] = []
    for item in block_signals:
        conditional_z = residual.z.copy()
        conditional_z[item.prediction.span] += item.prediction.z
        posterior = np.zeros(len(region.z))
        posterior[item.candidates] = item.sampled.posterior
        # The strongest signal is reported at any significance threshold that the user chose.
        if signals and posterior @ np.abs(conditional_z) < MIN_SIGNAL_Z:
            continue
        lead = int(posterior.argmax())
        signal_error_variance = item.prediction.error_variance[lead - item.prediction.span.start]
        signals.append(
            GibbsSignal(
                item.sampled.probability,
                item.sampled.proxy_probability,
                posterior,
                conditional_z,
                prior.residual_variance
                + max(residual.error_variance[lead] - signal_error_variance, 0),
                item.converged,
            )
        )
    return GibbsFit(signals, pip, prior)


@dataclass(frozen=True)
class _BlockSignal:
    sampled: SampledSignal
    candidates: Ints  # the region's variants that `sampled` refers to
    prediction: Prediction
    converged: bool


def _fit_block(
    region: Region,
    block: Block,
    prior: Prior,
    residual: Residual,
    pip: Floats,
    joint: JointModel | None,
) -> list[_BlockSignal]:
    """Sample `block`, write its `pip`, and replace its anchors in `residual` by the posterior."""
    for anchor in block.anchors:
        residual.restore(anchor.prediction)
    strongest = block.anchors[0].index
    # One variance for the block: errors from other blocks are nearly the same for close proxies.
    variance = prior.residual_variance + max(float(residual.error_variance[strongest]), 0)
    candidates = select_candidates(region, block, residual.z, variance)
    r = region.ld.between(candidates, candidates)
    offsets = (region.positions[candidates] - region.positions[strongest]).astype(np.float32)
    distances = np.abs(offsets[:, None] - offsets)
    likelihood = build_block_likelihood(
        region, candidates, strongest, residual.z[candidates], r, distances, variance
    )
    # By the variant of another effect. The last row, for an empty slot, has no neighbour.
    prior_log_odds = prior.compute_log_odds(np.pad(distances, (0, 1), constant_values=np.inf))
    if region.log_weight is not None:
        prior_log_odds[:, :-1] += region.log_weight[candidates].astype(np.float32)
    joint_block = joint.open_block(block, candidates, distances, prior) if joint else None

    def compute_log_odds(others: Ints) -> Floats:
        log_bf = (
            joint_block.compute_log_bf(others)
            if joint_block
            else prior.compute_log_bf(*likelihood.compute_statistics(others))
        )
        return log_bf + (prior_log_odds[others].max(axis=1) if others.size else prior_log_odds[-1])

    digest = hashlib.sha256(region.positions[candidates].astype(np.int64).tobytes()).digest()
    rng = np.random.default_rng(int.from_bytes(digest))
    for schedule in _SCHEDULES:
        samples = sample_configurations(
            compute_log_odds,
            len(candidates),
            min(_SLOTS_PER_ANCHOR * len(block.anchors) + _SPARE_SLOTS, _MAX_SLOTS),
            schedule,
            rng,
        )
        signals = extract_signals(samples, r)
        if all(signal.coverage_error < _MAX_COVERAGE_ERROR for signal in signals):
            break
    pip[candidates] = compute_pips(samples)
    if joint and joint_block:
        joint.close_block(joint_block, candidates, samples.states)

    def subtract_effects(effects: Floats) -> Prediction:
        used = np.flatnonzero(effects)
        prediction = predict_z(region, candidates[used], effects[used])
        residual.subtract(prediction)
        return prediction

    *signal_effects, other_effects = _average_effects(
        samples, signals, likelihood.estimate_effects(samples.states)
    )
    if other_effects.any():
        subtract_effects(other_effects)
    return [
        _BlockSignal(
            signal,
            candidates,
            subtract_effects(effects),
            signal.coverage_error < _MAX_COVERAGE_ERROR and not samples.is_saturated,
        )
        for signal, effects in zip(signals, signal_effects, strict=True)
        if effects.any()
    ]


def _average_effects(samples: Samples, signals: list[SampledSignal], effects: Floats) -> Floats:
    """Return the (signals + 1, p) posterior mean effects: of each signal, then of all the rest."""
    labels = np.full(samples.states.shape, len(signals))
    for label, signal in reversed(list(enumerate(signals))):
        present = np.flatnonzero(signal.slots >= 0)
        labels[present, signal.slots[present]] = label
    totals = np.zeros((len(signals) + 1, samples.conditionals.shape[2] + 1))
    np.add.at(totals, (labels, samples.states), effects)
    return totals[:, :-1] / len(samples.states)
