"""Reference data that studies are compared with: LD panels, genes and their annotations."""
