"""Detection on images and video."""
