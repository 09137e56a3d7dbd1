"""The kinds of node that an experiment's graph has. `pitviper.experiment.plan` joins them."""
