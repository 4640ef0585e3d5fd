"""Codes for the message texts of store format 1, which stored no codes. The texts are frozen."""
