"""The driver behind `pitviper run`: it submits each step's job in turn, and reports on the models.

from pitviper.experiment.driver import run_experiment
from pitviper.specs.experiment import ExperimentSpec

results = run_experiment(ExperimentSpec(real="frames", budget=50), Path("runs/mine"))
"""
