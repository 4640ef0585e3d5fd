"""Filtered and sorted reads of published tables, without loading a whole table."""
