"""Direct RPCs, whose requests contain their own data."""
