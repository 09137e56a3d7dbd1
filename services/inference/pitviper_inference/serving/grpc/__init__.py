"""The service's gRPC port."""
