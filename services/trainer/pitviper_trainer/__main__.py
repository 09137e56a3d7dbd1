from pitviper.jobs import worker_main
from pitviper_trainer.step import TRAIN

worker_main(TRAIN)
