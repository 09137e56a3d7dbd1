"""The alarm desk of a running service: its rules, track events and outbox, and alarm frames."""
