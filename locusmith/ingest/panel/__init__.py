"""Import of LD panels."""
