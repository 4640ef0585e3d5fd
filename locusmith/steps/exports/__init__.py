"""Export of store tables to external formats."""

from locusmith.steps.exports.api import export

__all__ = ["export"]
