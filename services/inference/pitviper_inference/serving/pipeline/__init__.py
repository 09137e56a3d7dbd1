"""A frame's way through the service, from its arrival to its answer."""
