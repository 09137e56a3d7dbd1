from pitviper.jobs import worker_main
from pitviper_bggen.steps import STEPS

worker_main(*STEPS)
