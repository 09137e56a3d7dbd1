"""A package for each detector family. `pitviper.specs.families` lists them."""
