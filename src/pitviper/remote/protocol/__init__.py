"""What a client, a server and a worker say to each other."""
