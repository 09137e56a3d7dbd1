"""The job API. A server holds no state: all is in the store, or with the scheduler."""
