"""Seeded simulated datasets with ground truth, for tests, benchmarks and the demo."""
