"""Checks and corrections for disagreement between a study and its LD panel."""
