"""One module for each `locusmith evaluate` subcommand."""
