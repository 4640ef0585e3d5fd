"""Import of reference inputs into the store, keyed by file content."""
