"""Task execution, in process or on Ray."""
