"""What the gRPC servers and their clients share: tokens, TLS, health, reflection and status codes."""
