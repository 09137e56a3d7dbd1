"""How a server gets its workers run: as local processes, or on Kubernetes."""
