from pitviper.jobs import worker_main
from pitviper_render.calibration.job import CALIBRATE
from pitviper_render.job import RENDER
from pitviper_render.tracks.job import RENDER_TRACKS

worker_main(RENDER, RENDER_TRACKS, CALIBRATE)
