"""gRPC services that wrap the library's steps, with their server and clients."""
