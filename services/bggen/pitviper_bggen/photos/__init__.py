"""Visible-light photos: reading a set of them, screening them, and making them look thermal."""
