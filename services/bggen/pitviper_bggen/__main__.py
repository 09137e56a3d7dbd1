import gc

from pitviper.jobs import worker_main
from pitviper_bggen.steps import STEPS

# What was imported stays to the end, so no collection need search it, not even the one at exit.
gc.freeze()
worker_main(*STEPS)
