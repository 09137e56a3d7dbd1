from pitviper.jobs import worker_main
from pitviper_render.calibration.job import CALIBRATE
from pitviper_render.job import RENDER

worker_main(RENDER, CALIBRATE)
