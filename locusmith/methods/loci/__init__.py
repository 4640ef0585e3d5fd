"""Locus definition by distance and by LD."""
