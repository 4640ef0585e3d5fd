"""Metrics for evaluating gene rankings."""
