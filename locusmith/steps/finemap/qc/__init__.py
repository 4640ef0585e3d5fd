"""Checks of a fit's inputs against the LD panel, and of what its signals leave out."""
