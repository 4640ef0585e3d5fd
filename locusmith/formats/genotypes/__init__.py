"""Genotype files, sample lists and LD matrices."""
