"""A server's worker, in a pod or on one machine: it fetches inputs, runs its share of the shards, and reports."""
