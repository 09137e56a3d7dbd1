"""What one still or sequence shows, decided before any pixel is drawn."""
