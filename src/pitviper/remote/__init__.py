"""All that exists only because there is a server: its protocol, records, schedulers, client and workers."""
