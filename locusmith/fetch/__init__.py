"""Download of public data, and the reference directory that `--reference` reads."""
