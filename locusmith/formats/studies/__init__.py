"""Summary statistics, top hits, credible sets and their metadata."""
