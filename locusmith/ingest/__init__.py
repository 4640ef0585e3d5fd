"""Conversion of users' files to store tables; the only pipeline code that opens input paths."""
