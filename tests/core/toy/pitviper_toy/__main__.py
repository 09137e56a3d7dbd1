from pitviper.jobs import worker_main
from pitviper_toy import STEP

worker_main(STEP)
