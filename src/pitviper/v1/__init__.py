"""Generated from protos/pitviper/v1 by `make protos`."""
