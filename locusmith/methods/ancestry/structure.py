"""Population structure among a panel's samples.

`dosages` have shape (variants, samples), with -1 for a missing call, at common autosomal variants.
A group is an array of sample indices.
"""

from itertools import combinations

import numpy as np

from locusmith.array_types import Floats, Ints
from locusmith.methods.ld import standardise

# Fst is up to about 0.015 within a continent, and over 0.025 between two (1000 Genomes).
_MIN_ANCESTRY_FST = 0.02
# Fewer samples than this estimate neither allele frequencies nor LD. Heuristic.
MIN_ANCESTRY_SIZE = 20
# Two ancestries in fractions w and 1 - w reduce heterozygosity by 2 w (1 - w) Fst.
_MIN_HETEROZYGOSITY_DEFICIT, _DEFICIT_MARGIN_SES = 0.01, 3
_POWER_ITERATION_COUNT = 30


def compute_frequencies(dosages: Ints) -> Floats:
    """Return each variant's allele frequency among its called samples, or 0 if there are none."""
    if dosages.min(initial=0) >= 0:
        return dosages.sum(axis=1, dtype=np.int32) / (2 * dosages.shape[1])
    return dosages.clip(min=0).sum(axis=1) / np.maximum(2 * (dosages >= 0).sum(axis=1), 1)


def has_heterozygosity_deficit(dosages: Ints) -> bool:
    """Return whether the samples are less heterozygous than one population is (Wahlund effect).

    Unlike a principal component, this cannot be caused by LD. The standard error is taken over
    samples, so it is valid however correlated the variants are.
    """
    sample_count, frequencies = dosages.shape[1], compute_frequencies(dosages)
    heterozygosity = 2 * frequencies * (1 - frequencies) * 2 * sample_count / (2 * sample_count - 1)
    expected_counts = heterozygosity.astype(np.float32) @ (dosages >= 0)
    deficits = expected_counts - (dosages == 1).sum(axis=0)
    lower_bound = deficits.mean() - _DEFICIT_MARGIN_SES * deficits.std() / np.sqrt(sample_count)
    return bool(lower_bound > _MIN_HETEROZYGOSITY_DEFICIT * expected_counts.mean())


def cluster_samples(dosages: Ints, group: Ints) -> list[Ints]:
    """Bisect `group` along its first principal component until each part is one population."""
    if len(group) < 2 * MIN_ANCESTRY_SIZE or not has_heterozygosity_deficit(dosages[:, group]):
        return [group]
    scores = _compute_first_component(standardise(dosages[:, group]))
    order = np.argsort(scores, kind="stable")
    # The split of the centred scores that maximises the variance between the two parts.
    sizes = np.arange(1, len(group))
    between_variance = np.cumsum(scores[order])[:-1] ** 2 / (sizes * (len(group) - sizes))
    first, second = map(np.sort, np.split(group[order], [int(between_variance.argmax()) + 1]))
    if estimate_group_fst(dosages, first, second) < _MIN_ANCESTRY_FST:
        return [group]  # consanguinity also reduces heterozygosity
    return cluster_samples(dosages, first) + cluster_samples(dosages, second)


def merge_similar_groups(dosages: Ints, groups: list[Ints]) -> list[list[int]]:
    """Partition the indices of `groups` into ancestries, by average linkage on Fst."""
    fst = np.zeros((len(groups), len(groups)))
    for first, second in combinations(range(len(groups)), 2):
        fst[first, second] = fst[second, first] = estimate_group_fst(
            dosages, groups[first], groups[second]
        )
    parts = [[index] for index in range(len(groups))]
    while len(parts) > 1:
        distance, first, second = min(
            (fst[np.ix_(parts[first], parts[second])].mean(), first, second)
            for first, second in combinations(range(len(parts)), 2)
        )
        if distance >= _MIN_ANCESTRY_FST:
            break
        parts[first] += parts.pop(second)
    return [sorted(part) for part in parts]


def estimate_group_fst(dosages: Ints, first: Ints, second: Ints) -> float:
    """Return Hudson's Fst between the groups `first` and `second`, as a ratio of sums."""
    p, q = compute_frequencies(dosages[:, first]), compute_frequencies(dosages[:, second])
    noise = p * (1 - p) / (2 * len(first) - 1) + q * (1 - q) / (2 * len(second) - 1)
    return float(np.sum((p - q) ** 2 - noise) / max(np.sum(p + q - 2 * p * q), 1e-9))


def _compute_first_component(genotypes: Floats) -> Floats:
    """Return the samples' scores on the first principal component, by power iteration."""
    scores: Floats = np.random.default_rng(0).standard_normal((genotypes.shape[1],), np.float32)
    for _ in range(_POWER_ITERATION_COUNT):
        scores = (genotypes @ scores) @ genotypes
        scores /= np.linalg.norm(scores)
    return scores
