"""The data files that the report's JavaScript loads."""
