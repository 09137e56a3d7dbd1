"""`python -m pitviper.worker`: what a server's scheduler starts."""

from pitviper.remote.worker.supervisor import main

if __name__ == "__main__":
    main()
