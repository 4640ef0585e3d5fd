"""Import of credible sets computed by other tools."""
