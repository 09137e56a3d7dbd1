"""Each step's job, built from its spec and its inputs."""
