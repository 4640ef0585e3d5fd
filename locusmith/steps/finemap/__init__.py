"""Fine-mapping: from a study's loci to signals and credible sets."""
