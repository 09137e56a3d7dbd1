from pitviper.imaging.memory import prepare_for_many_pictures
from pitviper.jobs import worker_main
from pitviper_render.calibration.job import CALIBRATE
from pitviper_render.job import RENDER
from pitviper_render.tracks.job import RENDER_TRACKS

prepare_for_many_pictures()
worker_main(RENDER, RENDER_TRACKS, CALIBRATE)
