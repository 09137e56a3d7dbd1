"""The service's HTTP port, and its page."""
