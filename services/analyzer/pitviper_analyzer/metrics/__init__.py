"""The numbers that tell one dataset from another: of pixels, of features, and the largest gaps."""
