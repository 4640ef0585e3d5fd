"""Drug targets: a ranked row for each trait and gene, with its direction and size of effect."""
