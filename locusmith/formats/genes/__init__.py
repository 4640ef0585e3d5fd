"""Gene-level scores, gene sets and expression matrices."""
