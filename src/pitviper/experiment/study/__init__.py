"""An experiment repeated over detectors, budgets and seeds, and reported with intervals."""
