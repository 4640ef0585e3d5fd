"""The finemap service."""
