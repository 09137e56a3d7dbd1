"""The service's metrics and its memory."""
