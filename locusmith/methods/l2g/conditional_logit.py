"""McFadden's conditional logit with an outside option, over the candidate genes of each signal.

Gene g has probability exp(u_g) / (1 + sum_h exp(u_h)), where u is the utility and the 1 is the
outside option, "none of these genes". For a fraction `label_noise_rate` of signals the label is
instead uniform over all options. Arrays have one row per signal and gene, and `signal_indices`
numbers the signals from 0.
"""

import numpy as np

from locusmith.array_types import Bools, Floats, Ints

_MAX_ABS_UTILITY = 30  # in log odds; larger values would round a probability to 1


def compute_choice_probabilities(
    utility: Floats, signal_indices: Ints, label_noise_rate: float = 0
) -> Floats:
    """Return each row's probability of being its signal's causal gene, from `utility` (rows,)."""
    odds = np.exp(utility.clip(-_MAX_ABS_UTILITY, _MAX_ABS_UTILITY))
    logit_probability = odds / (1 + np.bincount(signal_indices, odds)[signal_indices])
    option_counts = 1 + np.bincount(signal_indices)[signal_indices]
    return (1 - label_noise_rate) * logit_probability + label_noise_rate / option_counts


def compute_choice_loss(
    utility: Floats, labels: Floats, signal_indices: Ints, weights: Floats, label_noise_rate: float
) -> tuple[float, Floats, Floats]:
    """Compute the negative log likelihood and its derivatives with respect to `utility`.

    Args:
        utility: (rows,) utilities.
        labels: (rows,), summing to 1 within a signal, or to 0 for the outside option.
        signal_indices: (rows,) signal of each row.
        weights: (rows,), constant within a signal.
        label_noise_rate: Fraction of signals with a uniformly random label.

    Returns:
        The loss, its (rows,) gradient, and a positive (rows,) approximation of its curvature.
    """
    gene_counts, positives = np.bincount(signal_indices), np.flatnonzero(labels)
    odds = np.exp(utility.clip(-_MAX_ABS_UTILITY, _MAX_ABS_UTILITY))
    p_outside = 1 / (1 + np.bincount(signal_indices, odds))
    p_gene = odds * p_outside[signal_indices]
    # The observations are the positive genes, followed by each signal's outside option.
    observed_signals = np.concatenate([signal_indices[positives], np.arange(len(gene_counts))])
    has_no_positive = np.bincount(signal_indices, labels) == 0
    outside_weights = np.bincount(signal_indices, weights) / gene_counts * has_no_positive
    observed_weights = np.concatenate([weights[positives] * labels[positives], outside_weights])
    noise_free = (1 - label_noise_rate) * np.concatenate([p_gene[positives], p_outside])
    likelihood = noise_free + label_noise_rate / (1 + gene_counts[observed_signals])
    # An observation contributes to the gradient by its posterior probability of not being noise.
    responsibility = observed_weights * noise_free / likelihood
    expected = np.bincount(observed_signals, responsibility)[signal_indices] * p_gene
    gradient = expected - np.bincount(positives, responsibility[: len(positives)], len(utility))
    return -observed_weights @ np.log(likelihood), gradient, expected * (1 - p_gene)


def fit_conditional_logit(
    features: Floats,
    labels: Floats,
    signal_indices: Ints,
    weights: Floats,
    monotone_increasing: Bools,
    penalty: float,
    label_noise_rate: float = 0,
) -> tuple[Floats, float]:
    """Fit a linear utility by ridge-penalised maximum likelihood.

    Args:
        features: (rows, features) design matrix.
        labels, signal_indices, weights, label_noise_rate: As for `compute_choice_loss`.
        monotone_increasing: (features,) mask of the slopes constrained to be non-negative.
        penalty: Ridge penalty on the slopes of the standardised features.

    Returns:
        The (features,) slopes and the intercept, on the scale of `features`.
    """
    from scipy.optimize import minimize

    centre, scale = features.mean(axis=0), features.std(axis=0)
    design = np.column_stack([(features - centre) / scale, np.ones(len(features))])
    ridge = np.append(np.full(len(scale), penalty), 0)

    def compute_loss(slopes: Floats) -> tuple[float, Floats]:
        loss, gradient, _ = compute_choice_loss(
            design @ slopes, labels, signal_indices, weights, label_noise_rate
        )
        return loss + ridge @ slopes**2 / 2, gradient @ design + ridge * slopes

    bounds = [(0 if is_monotone else None, None) for is_monotone in [*monotone_increasing, False]]
    initial = np.zeros(len(ridge))
    optimum = minimize(compute_loss, initial, jac=True, method="L-BFGS-B", bounds=bounds).x
    slopes = optimum[:-1] / scale
    return slopes, float(optimum[-1] - slopes @ centre)
