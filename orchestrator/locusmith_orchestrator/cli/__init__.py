"""The `locusmith` command."""
