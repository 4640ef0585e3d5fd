"""The `locusmith store` operations that rewrite a store's manifest or shards."""
