"""The driver behind `pitviper run`: it submits each step's job in turn, and reports on the models."""
