"""Splits a region into LD blocks that can be sampled one at a time, and selects their candidates.

Blocks follow LD and not position, so a signal's proxies are never on two sides of a boundary.
"""

from dataclasses import dataclass

import numpy as np

from locusmith.array_types import Floats, Ints
from locusmith.methods.gibbs.likelihood import compute_leave_one_out_chi_square
from locusmith.methods.gibbs.region import Prediction, Region, Residual, predict_z

# All of these were set on simulated polygenic traits.
_MIN_ANCHOR_Z = 3.3
# Two anchors are in one block if some variant has at least this |r| with both.
_LINK_ABS_R = 0.25
_BLOCK_FLANK_BP = 300_000
_MIN_CANDIDATE_CHI_SQUARE = 3
_CANDIDATES_PER_ANCHOR = 300
# These bound time and memory if the panel does not fit. The strongest real loci have tens.
_MAX_ANCHORS_PER_MB, _MAX_BLOCK_ANCHORS, _MAX_CANDIDATES = 60, 60, 2500


@dataclass(frozen=True)
class Anchor:
    """A variant of the preliminary fit, which locates an association but need not be causal."""

    index: int
    effect: float  # on the z scale
    abs_z: float  # of its residual when it was selected, allowing for the panel's error
    prediction: Prediction


@dataclass(frozen=True)
class Block:
    anchors: list[Anchor]
    indices: Ints  # sorted; no variant is in two blocks


def select_anchors(region: Region) -> tuple[list[Anchor], Residual]:
    """Subtract the strongest residual until none is notable (matching pursuit)."""
    residual, anchors = Residual(region.z), list[Anchor]()
    max_count = _MAX_ANCHORS_PER_MB * (1 + int(np.ptp(region.positions)) // 10**6)
    while len(anchors) < max_count:
        chi_square = residual.z**2 / (1 + residual.error_variance)
        index = int(chi_square.argmax())
        if anchors and chi_square[index] < _MIN_ANCHOR_Z**2:
            break
        indices = np.array([index])
        effects = residual.z[indices] / region.get_z_scale(indices)
        prediction = predict_z(region, indices, effects)
        residual.subtract(prediction)
        anchors.append(Anchor(index, float(effects[0]), chi_square[index] ** 0.5, prediction))
    return anchors, residual


def partition_region(region: Region, anchors: list[Anchor]) -> list[Block]:
    """Return the blocks of `anchors`, strongest first. A variant follows its best proxy."""
    variant_count = len(region.z)
    labels = np.arange(len(anchors))
    linked_anchor, best_anchor = np.full((2, variant_count), -1)
    best_r2, is_near = np.zeros(variant_count), np.zeros(variant_count, bool)
    for rank, anchor in enumerate(anchors):
        span, r = anchor.prediction.span, anchor.prediction.r
        is_linked = np.abs(r) > _LINK_ABS_R
        earlier = linked_anchor[span][is_linked]
        merged = np.isin(labels, [rank, *np.unique(labels[earlier[earlier >= 0]])])
        labels[merged] = labels[merged].min()
        linked_anchor[span][is_linked] = rank
        distances = np.abs(region.positions[span] - region.positions[anchor.index])
        is_near[span] |= is_linked | (distances < _BLOCK_FLANK_BP)
        best_anchor[span][r * r > best_r2[span]] = rank
        best_r2[span] = np.maximum(best_r2[span], r * r)
    variant_labels = np.where(is_near & (best_anchor >= 0), labels[best_anchor], -1)
    variant_labels[[anchor.index for anchor in anchors]] = labels
    return [
        Block(
            [anchors[rank] for rank in np.flatnonzero(labels == label)],
            np.flatnonzero(variant_labels == label),
        )
        for label in np.unique(labels)
    ]


def select_candidates(region: Region, block: Block, z: Floats, residual_variance: float) -> Ints:
    """Return the variants of `block` that could replace an anchor or be added to the anchors.

    `z` (p,) has the effects of other blocks subtracted.
    """
    anchors = list({anchor.index: anchor for anchor in block.anchors}.values())
    anchors = anchors[:_MAX_BLOCK_ANCHORS]
    r = np.zeros((len(anchors), len(block.indices)))
    for row, anchor in zip(r, anchors, strict=True):
        span = anchor.prediction.span
        is_inside = (block.indices >= span.start) & (block.indices < span.stop)
        sign = np.sign(anchor.effect)
        row[is_inside] = sign * anchor.prediction.r[block.indices[is_inside] - span.start]
    anchor_columns = block.indices.searchsorted([anchor.index for anchor in anchors])
    chi_square = compute_leave_one_out_chi_square(
        z[block.indices] / region.get_z_scale(block.indices),
        r,
        anchor_columns,
        residual_variance,
        float(region.ld_variance[anchors[0].index]),
    )
    if region.log_weight is not None:
        chi_square += 2 * region.log_weight[block.indices]
    best_rank = (-chi_square).argsort(axis=1).argsort(axis=1).min(axis=0)
    best_rank[anchor_columns] = -1
    marginal = z[block.indices] ** 2 / (2 * residual_variance)
    is_candidate = np.maximum(chi_square.max(axis=0), marginal) > _MIN_CANDIDATE_CHI_SQUARE
    # A set of many perfect proxies must not be truncated.
    is_tied = (chi_square[:-1] > chi_square[:-1].max(axis=1, keepdims=True) - 6).any(axis=0)
    is_candidate &= (best_rank < _CANDIDATES_PER_ANCHOR) | is_tied
    is_candidate[anchor_columns] = True
    candidates = np.flatnonzero(is_candidate)
    candidates = candidates[best_rank[candidates].argsort(kind="stable")[:_MAX_CANDIDATES]]
    return block.indices[np.sort(candidates)]
