"""In-process and gRPC clients with one interface."""
