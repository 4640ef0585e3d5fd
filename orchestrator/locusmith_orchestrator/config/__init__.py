"""Run configuration from flags, studies.yaml and reference directories."""
