"""The lookup service, which every server provides."""
