"""Locus-to-gene evidence, scoring and training."""

from locusmith.steps.l2g.model import load_model, score

__all__ = ["load_model", "score"]
