from pitviper.jobs import worker_main
from pitviper_analyzer.analysis import ANALYZE
from pitviper_analyzer.selection.step import SELECT

worker_main(ANALYZE, SELECT)
