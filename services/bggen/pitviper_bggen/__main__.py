from pitviper.imaging.memory import prepare_for_many_pictures
from pitviper.jobs import worker_main
from pitviper_bggen.steps import STEPS

prepare_for_many_pictures()
worker_main(*STEPS)
