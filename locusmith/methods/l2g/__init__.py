"""Learners for the locus-to-gene model."""
