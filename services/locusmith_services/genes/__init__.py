"""The genes service."""
