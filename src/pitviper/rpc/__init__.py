"""What the gRPC servers and their clients share: tokens, TLS and status codes."""
