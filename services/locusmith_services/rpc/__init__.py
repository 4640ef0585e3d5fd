"""Code shared by clients and servers: RPC descriptors, batches and transport options."""
