"""Import and derivation of gene features for PoPS."""
