"""Readers and writers for delimited text, Parquet and spreadsheets."""
