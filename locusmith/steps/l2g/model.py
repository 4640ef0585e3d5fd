"""Loading and applying the locus-to-gene model, which predicts each gene's causal probability.

A gene's utility is a sum over evidence groups. Each group contributes a linear term and shallow
trees restricted to its features, so the per-group decomposition of a score is exact.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from locusmith.errors import InputError
from locusmith.evidence import CANDIDATE_DEFINITION_VERSION, Group, get_evidence_version
from locusmith.genome.intervals import sum_within_groups
from locusmith.methods.l2g.conditional_logit import compute_choice_probabilities
from locusmith.methods.l2g.trees import Tree, evaluate_tree
from locusmith.steps.l2g.features import (
    FEATURES,
    Feature,
    build_feature_matrix,
    list_columns,
    make_custom_feature,
)

METADATA_ATTRIBUTE = "locusmith"  # the XGBoost attribute that stores everything except the trees
CONFIDENT_PROBABILITY = 0.5  # above this, a gene is more likely than all alternatives combined
_MIN_SIGNAL_PROBABILITY = 1e-9  # keeps the log-odds finite
_DEFAULT_DEFINITION_VERSION = 1  # model files from Locusmith 0.1.0 record no versions


@dataclass(frozen=True)
class Model:
    """A conditional logit over a signal's genes, with boosted trees added to its utility."""

    features: list[Feature]
    slopes: list[float]
    intercept: float
    label_noise_rate: float
    trees: list[Tree]
    coverage: dict[str, float]  # `compute_coverage` of the training evidence

    @property
    def columns(self) -> list[str]:
        """The evidence columns that the model reads."""
        return list_columns(self.features)

    @property
    def custom_columns(self) -> list[str]:
        """The columns added with --feature. The model was not trained to handle their absence."""
        return [feature.columns[0] for feature in self.features if feature not in FEATURES]


def serialise_feature(feature: Feature, slope: float) -> dict[str, object]:
    """Return the model file's record of `feature`, which `load_model` validates."""
    return {
        "name": feature.name,
        "columns": feature.columns,
        "definition": feature.definition,
        "version": feature.version,
        "column_versions": {column: get_evidence_version(column) for column in feature.columns},
        "slope": slope,
    }


def load_model(text: str, name: object = "The model") -> Model:
    """Parse the model JSON `text`. `name`, usually the file's path, is used in error messages.

    Raises InputError if `text` is not a model, or if a feature's name, columns or definition
    versions differ from the current ones. The wording of definitions is not compared.
    """
    try:
        learner = json.loads(text)["learner"]
        metadata = json.loads(learner["attributes"][METADATA_ATTRIBUTE])
        trees = learner["gradient_booster"]["model"]["trees"]
        records = metadata["features"]
        _validate_version(
            name,
            "candidate genes",
            metadata.get("candidate_version", _DEFAULT_DEFINITION_VERSION),
            CANDIDATE_DEFINITION_VERSION,
        )
        return Model(
            [_resolve_feature(record, name) for record in records],
            [float(record["slope"]) for record in records],
            float(metadata["intercept"]),
            float(metadata["lapse"]),
            [Tree(*(tree[field.name] for field in fields(Tree))) for tree in trees],
            metadata["coverage"],
        )
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError(f"{name} is not a model from `locusmith l2g train`.") from None


def _resolve_feature(record: Mapping[str, Any], model_name: object) -> Feature:
    """Return the current feature that `record` names, if its definition is unchanged."""
    columns = tuple(record["columns"])
    supported = {feature.name: feature for feature in (*FEATURES, make_custom_feature(columns[0]))}
    feature = supported.get(record["name"])
    if feature is None or feature.columns != columns:
        raise InputError(
            f"{model_name} uses feature {record['name']!r} of columns {', '.join(columns)}, which "
            "this version of Locusmith does not define. Retrain it with `locusmith l2g train`."
        )
    version = record.get("version", _DEFAULT_DEFINITION_VERSION)
    _validate_version(model_name, f"feature {feature.name!r}", version, feature.version)
    for column in columns:
        version = record.get("column_versions", {}).get(column, _DEFAULT_DEFINITION_VERSION)
        _validate_version(model_name, f"column {column!r}", version, get_evidence_version(column))
    return feature


def _validate_version(model_name: object, subject: str, recorded: object, current: int) -> None:
    if recorded != current:
        raise InputError(
            f"{model_name} was trained with definition version {recorded!r} of {subject}; the "
            f"current version is {current}. Retrain it with `locusmith l2g train`."
        )


def score(evidence: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Score `evidence`, which has a row per signal_id and gene and any of `model.columns`.

    Returns a frame with the index of `evidence`: `probability`, `probability_none`, `rank`, and
    the `log_odds_*` terms, which sum to the logit of `probability`. The probabilities of a signal's
    genes are multiplied by its `signal_probability`, if there is one.
    """
    signal_indices = pd.factorize(evidence["signal_id"])[0]
    matrix = build_feature_matrix(evidence, signal_indices, model.features)
    # Append a gene with no evidence, as the baseline for each group's log-odds.
    matrix = np.pad(matrix, [(0, 0), (0, 1)])
    utilities = {group: np.zeros(matrix.shape[1]) for group in Group}
    for feature, slope, values in zip(model.features, model.slopes, matrix, strict=True):
        utilities[feature.group] += slope * values.astype(float)
    for tree in model.trees:
        utilities[model.features[tree.split_indices[0]].group] += evaluate_tree(tree, matrix)
    baseline = model.intercept + sum(utility[-1] for utility in utilities.values())
    log_odds = {
        f"log_odds_{group}": utility[:-1] - utility[-1] for group, utility in utilities.items()
    }
    evidence_log_odds = np.sum(list(log_odds.values()), axis=0)
    probability = compute_choice_probabilities(
        baseline + evidence_log_odds, signal_indices, model.label_noise_rate
    )
    signal_groups = pd.Series(probability, evidence.index).groupby(signal_indices)
    ranks = signal_groups.rank(method="first", ascending=False)
    if "signal_probability" in evidence:
        signal_probability = evidence["signal_probability"].astype(float).fillna(1)
        probability = probability * signal_probability.clip(_MIN_SIGNAL_PROBABILITY, 1).to_numpy()
    scores = pd.DataFrame({"probability": probability, **log_odds}, evidence.index)
    return scores.assign(
        log_odds_rivals=np.log(probability) - np.log1p(-probability) - evidence_log_odds,
        probability_none=1 - sum_within_groups(probability, signal_indices),
        rank=ranks.astype(int),
    )


def compute_coverage(evidence: pd.DataFrame, columns: list[str]) -> dict[str, float]:
    """Return, for each of `columns`, the fraction of signals with a non-zero value for any gene.

    Signals for which a column is missing are not counted, and fully missing columns are omitted.
    """
    maxima = evidence.reindex(columns=columns).abs().groupby(evidence["signal_id"]).max()
    fractions = ((maxima > 0).sum() / maxima.count()).dropna().round(3)
    return {str(column): float(fraction) for column, fraction in fractions.items()}
