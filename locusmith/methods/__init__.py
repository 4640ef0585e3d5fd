"""Statistical methods as pure functions of NumPy arrays, with no file or store access."""
