"""LD score regression and its meta-analysis."""
