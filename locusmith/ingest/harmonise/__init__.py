"""Harmonisation of summary statistics against an LD panel."""
