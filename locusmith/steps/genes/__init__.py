"""Gene-level association tests and PoPS."""
