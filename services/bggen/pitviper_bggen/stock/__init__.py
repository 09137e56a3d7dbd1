"""Photos from the Pexels and Pixabay APIs."""
