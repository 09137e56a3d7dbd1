"""Writing a history, for `serve` and for `detect`. `pitviper.history` has its format, and reads it."""
