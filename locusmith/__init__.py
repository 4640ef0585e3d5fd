"""From GWAS summary statistics to causal variants and genes: the library."""
