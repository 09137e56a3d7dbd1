"""Detector families, their training and their export."""
