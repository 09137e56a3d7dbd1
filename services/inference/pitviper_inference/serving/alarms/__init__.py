"""What the service keeps of its tracks: events, and alarm frames."""
