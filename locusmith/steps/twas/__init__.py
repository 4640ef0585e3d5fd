"""Transcriptome-wide association tests."""
