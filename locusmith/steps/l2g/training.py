"""Training the locus-to-gene model on labelled evidence. The constants below are heuristics."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
import xgboost

from locusmith.array_types import Floats
from locusmith.errors import InputError
from locusmith.evidence import CANDIDATE_DEFINITION_VERSION, Group, get_evidence_group
from locusmith.methods.l2g.conditional_logit import compute_choice_loss, fit_conditional_logit
from locusmith.steps.l2g.features import (
    DISTAL_FEATURE_NAMES,
    FEATURE_COLUMNS,
    FEATURES,
    TIED_SLOPE_WEIGHTS,
    Feature,
    build_feature_matrix,
    make_custom_feature,
)
from locusmith.steps.l2g.model import METADATA_ATTRIBUTE, compute_coverage, serialise_feature

# Every labelled signal has a causal candidate, so the odds that a real signal has none (its gene
# is outside the window or non-coding) are assumed rather than estimated.
_NO_CAUSAL_GENE_ODDS = 0.03
# The fraction of labels that are independent of the evidence. Without this term, a few such
# labels shrink every slope, and strong evidence gives probabilities near 1.
_LABEL_NOISE_RATE = 0.04
# Few labelled signals have links. They also have most of the other evidence, so only they
# identify the effect of each group conditional on the rest.
_LINKED_SIGNAL_WEIGHT = 3
# Data augmentation. Each value is the fraction of a signal's weight given to a degraded copy.
_SUMSTATS_GROUPS = (Group.GENE_TEST, Group.POPS)
_MASKED_GROUP_WEIGHTS: dict[tuple[Group, ...], float] = {
    **{(group,): 0.05 for group in (Group.CODING, Group.QTL, Group.LINKS, Group.SIGNAL_POPS)},
    _SUMSTATS_GROUPS: 0.2,
    (Group.POPS, Group.SIGNAL_POPS): 0.1,
    (Group.QTL, Group.LINKS, Group.SIGNAL_POPS, *_SUMSTATS_GROUPS): 0.1,
}
_NOISY_POPS_WEIGHTS = {0.8: 0.1, 0.6: 0.1}  # by correlation with the original PoPS
_SPARSE_POPS_WEIGHTS = {0.6: 0.05}  # by the fraction of genes that retain a PoPS


@dataclass(frozen=True)
class Tuning:
    """Hyperparameters of the linear terms and the boosted trees."""

    penalty: float = 5.0  # the ridge penalty on the standardised linear terms
    rounds: int = 40
    max_depth: int = 2
    eta: float = 0.1
    leaf_penalty: float = 20.0


SHIPPED_TUNING = Tuning()


def train_model(
    labelled: pd.DataFrame, custom_columns: Sequence[str] = (), *, tuning: Tuning = SHIPPED_TUNING
) -> str:
    """Train a model and return it as XGBoost JSON, for `load_model`.

    Args:
        labelled: evidence with signal_id, gene_id, `label` and `label_set`. Every signal must
            have a causal gene. Built-in features that are constant in it are dropped.
        custom_columns: columns of `labelled` to use as additional features.
        tuning: the hyperparameters.
    """
    features = [*FEATURES, *map(make_custom_feature, dict.fromkeys(custom_columns))]
    columns = list(dict.fromkeys([*FEATURE_COLUMNS, *custom_columns]))
    examples = _build_examples(labelled, columns)
    signal_indices = examples.groupby(["copy", "signal"]).ngroup().to_numpy()
    matrix = build_feature_matrix(examples, signal_indices, features)
    is_variable = np.ptp(matrix, axis=1) > 0
    for feature in compress(features, ~is_variable):
        if feature not in FEATURES:
            raise InputError(
                f"The labelled evidence has no values of {feature.columns[0]} to learn from."
            )
    if not is_variable.any() or labelled["label"].all():
        raise InputError("The labelled signals need evidence, and genes that are not causal.")
    features, matrix = list(compress(features, is_variable)), matrix[is_variable].T.astype(float)
    label, weight = examples["label"].to_numpy(float), examples["weight"].to_numpy()
    target = label / np.bincount(signal_indices, label).clip(1)[signal_indices]
    is_monotone = np.array([feature.monotone_increasing for feature in features])
    terms = _build_term_matrix(features)
    term_slopes, intercept = fit_conditional_logit(
        matrix @ terms,
        target,
        signal_indices,
        weight,
        is_monotone @ terms > 0,
        tuning.penalty,
        _LABEL_NOISE_RATE,
    )
    slopes = terms @ term_slopes
    linear_utility = matrix @ slopes + intercept

    def compute_derivatives(tree_utility: Floats, _: xgboost.DMatrix) -> tuple[Floats, Floats]:
        utility = linear_utility + tree_utility
        return compute_choice_loss(utility, target, signal_indices, weight, _LABEL_NOISE_RATE)[1:]

    group_indices = [
        [index for index, feature in enumerate(features) if feature.group == group]
        for group in Group
    ]
    parameters = {
        "max_depth": tuning.max_depth,
        "eta": tuning.eta,
        "lambda": tuning.leaf_penalty,
        "base_score": 0,
        "max_bin": 64,
        "nthread": 1,
        "monotone_constraints": tuple(is_monotone.astype(int).tolist()),
        "interaction_constraints": json.dumps([indices for indices in group_indices if indices]),
    }
    # Trees exclude the distal features: a split on one would increase with distance.
    is_tree_input = [feature.name not in DISTAL_FEATURE_NAMES for feature in features]
    tree_inputs = xgboost.DMatrix(matrix * is_tree_input, nthread=1)
    booster = xgboost.train(parameters, tree_inputs, tuning.rounds, obj=compute_derivatives)
    metadata = {
        "features": list(map(serialise_feature, features, slopes, strict=True)),
        "candidate_version": CANDIDATE_DEFINITION_VERSION,
        "intercept": intercept,
        "lapse": _LABEL_NOISE_RATE,
        "coverage": compute_coverage(labelled, columns),
        "signals": labelled.groupby("label_set")["signal_id"].nunique().to_dict(),
    }
    booster.set_attr(**{METADATA_ATTRIBUTE: json.dumps(metadata)})
    return booster.save_raw("json").decode()


def compute_gene_weights(labelled: pd.DataFrame) -> pd.Series:
    """Return row weights such that each causal gene's signals sum to 1 within a label set."""
    causal = labelled[labelled["label"] == 1]
    weights = 1 / causal.groupby(["label_set", "gene_id"])["label"].transform("size")
    return labelled["signal_id"].map(weights.groupby(causal["signal_id"]).mean())


def mask_groups(evidence: pd.DataFrame, groups: Sequence[Group]) -> pd.DataFrame:
    """Return `evidence` with the columns of `groups` set to NaN."""
    columns = [name for name in evidence.columns if get_evidence_group(name) in groups]
    return evidence.assign(**dict.fromkeys(columns, np.nan))


def add_pops_noise(
    pops: pd.Series, signals: pd.Series, correlation: float, rng: np.random.Generator
) -> pd.Series:
    """Return `pops` plus noise, with `correlation` to the original within each of `signals`."""
    noise = pops.groupby(signals).transform("std") * rng.standard_normal(len(pops))
    return correlation * pops + float(np.sqrt(1 - correlation**2)) * noise


def subsample_pops(
    pops: pd.Series, signals: pd.Series, fraction: float, rng: np.random.Generator
) -> pd.Series:
    """Return `pops` for a random `fraction` of each signal's genes, and NaN for the others."""
    quantiles = pd.Series(rng.random(len(pops)), pops.index).groupby(signals).rank(pct=True)
    return pops.where(quantiles <= fraction)


def _build_examples(labelled: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Return the augmented training rows: `columns`, label, signal, copy and weight."""
    examples = labelled.reindex(columns=[*columns, "label"]).assign(
        signal=pd.factorize(labelled["signal_id"])[0], weight=compute_gene_weights(labelled)
    )
    links = examples[[name for name in columns if get_evidence_group(name) == Group.LINKS]]
    has_links = links.notna().any(axis=1).groupby(examples["signal"]).transform("any")
    examples.loc[has_links, "weight"] *= _LINKED_SIGNAL_WEIGHT
    copies = [copy.assign(copy=index) for index, copy in enumerate(_augment_examples(examples))]
    return pd.concat(copies, ignore_index=True)


def _augment_examples(examples: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield degraded copies, the original, and the original without its causal genes."""
    rng = np.random.default_rng(0)
    pops, signals = examples["pops"], examples["signal"]
    degraded = [
        (mask_groups(examples, groups), fraction)
        for groups, fraction in _MASKED_GROUP_WEIGHTS.items()
    ]
    for degrade_pops, weights in (
        (add_pops_noise, _NOISY_POPS_WEIGHTS),
        (subsample_pops, _SPARSE_POPS_WEIGHTS),
    ):
        degraded += [
            (examples.assign(pops=degrade_pops(pops, signals, level, rng)), fraction)
            for level, fraction in weights.items()
        ]
    copies, remaining_weight = [], examples["weight"].copy()
    for copy, fraction in degraded:
        # A signal that the degradation does not change retains its weight.
        is_changed = (copy.ne(examples) & examples.notna()).any(axis=1)
        is_changed = is_changed.groupby(signals).transform("any")
        copies.append(copy.assign(weight=examples["weight"] * fraction)[is_changed])
        remaining_weight -= examples["weight"] * fraction * is_changed
    yield from copies
    yield examples.assign(weight=remaining_weight)
    yield examples.assign(weight=examples["weight"] * _NO_CAUSAL_GENE_ODDS)[examples["label"] == 0]


def _build_term_matrix(features: Sequence[Feature]) -> Floats:
    """Return the (features, terms) matrix of the feature combinations that each get one slope."""
    is_distal = np.array([feature.name in DISTAL_FEATURE_NAMES for feature in features])
    single_terms = np.eye(len(features))[:, ~is_distal]
    tied_term = [TIED_SLOPE_WEIGHTS.get(feature.name, 0) for feature in features]
    return np.column_stack([single_terms, tied_term]) if is_distal.any() else single_terms
