"""The coloc service."""
