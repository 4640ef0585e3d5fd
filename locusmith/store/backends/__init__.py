"""Object store implementations: a local directory and S3."""
