"""Signals from sampled configurations, whose slots have no fixed meaning across samples."""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats, Ints
from locusmith.methods.credible_sets import credible_set
from locusmith.methods.gibbs.sampler import Samples

# A signal is reported if the variants with this |r| with its lead, its proxies, are this likely to
# include a causal variant. Both were set on simulated polygenic traits.
_MIN_PROXY_ABS_R, MIN_PROXY_PROBABILITY = 0.4, 0.75
# A signal is real if a causal variant has this |r| with its lead. Heuristic.
_MIN_LINKED_ABS_R = 0.3
# A variant with a smaller PIP does not start a signal. Heuristic.
_MIN_SEED_PIP = 0.002


@dataclass(frozen=True)
class SampledSignal:
    # That a causal variant, apart from those of earlier signals, is in LD with its lead...
    probability: float
    proxy_probability: float  # ...and that it is one of the lead's proxies
    posterior: Floats  # (p,) given that it is one of those proxies; sums to 1
    slots: Ints  # (samples,) the slot that contains it, or -1
    coverage_error: float  # Monte Carlo standard error of its 95% set's posterior, between chains


def compute_pips(samples: Samples) -> Floats:
    """Return each variant's posterior inclusion probability, of shape (p,)."""
    return samples.conditionals.sum(axis=1).mean(axis=0, dtype=float).clip(max=1)


def extract_signals(samples: Samples, r: Floats) -> list[SampledSignal]:
    """Group the sampled effects into signals, given the (p, p) correlations `r`.

    The variant with the largest remaining PIP is the seed. Each sample contributes the one slot
    that is in strongest LD with the seed, so two effects that occur together are never merged.
    """
    conditionals = samples.conditionals.copy()
    sample_indices = np.arange(len(conditionals))
    remaining_pip = compute_pips(samples)
    is_untried = np.ones(len(r), bool)
    signals = []
    while (seed_pip := remaining_pip * is_untried).max() >= _MIN_SEED_PIP:
        seed = int(seed_pip.argmax())
        is_proxy = np.abs(r[seed]) >= _MIN_PROXY_ABS_R
        is_untried[seed] = False
        if remaining_pip @ is_proxy < MIN_PROXY_PROBABILITY:
            is_untried &= ~is_proxy
            continue
        slots = (conditionals @ (r[seed] ** 2 * is_proxy)).argmax(axis=1)
        selected = conditionals[sample_indices, slots] * is_proxy
        mean = selected.mean(axis=0, dtype=float)
        is_untried &= mean < remaining_pip / 2
        if (proxy_probability := float(mean.sum())) < MIN_PROXY_PROBABILITY:
            continue
        linked = conditionals @ (np.abs(r[seed]) >= _MIN_LINKED_ABS_R).astype(np.float32)
        conditionals[sample_indices, slots] *= ~is_proxy
        remaining_pip = remaining_pip - mean
        posterior = mean / proxy_probability
        coverage = selected[:, credible_set(posterior)].sum(axis=1)
        by_chain = coverage.reshape(-1, samples.chain_count).mean(axis=0)
        is_present = np.append(is_proxy, values=False)[samples.states[sample_indices, slots]]
        signals.append(
            SampledSignal(
                min(float(linked.max(axis=1).mean()), 1),
                min(proxy_probability, 1),
                posterior,
                np.where(is_present, slots, -1),
                float(by_chain.std(ddof=1) / np.sqrt(samples.chain_count)),
            )
        )
    return signals
