import gc

import numpy as np

from pitviper.jobs import worker_main
from pitviper_render.calibration.job import CALIBRATE
from pitviper_render.job import RENDER
from pitviper_render.tracks.job import RENDER_TRACKS

# What was imported stays to the end, so no collection need search it, not even the one at exit.
gc.freeze()
# Once glibc has freed a block this large, it keeps a frame's memory for the next and need not fault it in again.
np.empty(30 * 2**20, np.uint8)
worker_main(RENDER, RENDER_TRACKS, CALIBRATE)
