"""Checks of a dataset: statistics, a preview, leaks, and splits that have none."""
