"""Genome builds, variant keys, genotype encoding and intervals, independent of any file format."""
