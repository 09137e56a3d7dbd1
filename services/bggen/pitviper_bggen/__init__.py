"""Backgrounds: procedural skies and land, and photos redrawn as thermal scenes."""
