"""The l2g service."""
