"""Evaluation of gene scores and credible sets against labels and other methods."""
