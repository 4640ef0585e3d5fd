"""Colocalisation of pairs of signals."""
