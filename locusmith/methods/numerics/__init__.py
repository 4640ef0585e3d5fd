"""Numerical linear algebra and distribution functions used by the statistical methods."""
