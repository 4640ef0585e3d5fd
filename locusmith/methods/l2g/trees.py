"""Regression tree inference in NumPy, because importing XGBoost takes longer than a small run."""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats


@dataclass(frozen=True)
class Tree:
    """A tree in XGBoost's JSON format, whose keys are these field names.

    Each list has an element per node, the root first. A leaf's children are -1.
    """

    left_children: list[int]
    right_children: list[int]
    split_indices: list[int]
    split_conditions: list[float]  # the split threshold, or a leaf's value


def evaluate_tree(tree: Tree, features: Floats, node: int = 0) -> Floats:
    """Return the leaf value under `node` for each column of float32 `features` (features, rows).

    `features` must not contain NaN. Every branch is evaluated, which suits only shallow trees.
    """
    condition = np.float32(tree.split_conditions[node])
    if tree.left_children[node] < 0:
        return np.asarray(condition)
    return np.where(
        features[tree.split_indices[node]] < condition,
        evaluate_tree(tree, features, tree.left_children[node]),
        evaluate_tree(tree, features, tree.right_children[node]),
    )
