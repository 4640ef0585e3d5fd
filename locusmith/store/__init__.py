"""Results as immutable Parquet shards under one manifest, in a directory or on S3."""
