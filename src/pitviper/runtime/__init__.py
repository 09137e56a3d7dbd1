"""Running a model of any family on frames."""

from pitviper.runtime.detector import Detector, as_batch, decode, model_session, open_session, run_batches, run_session

__all__ = ["Detector", "as_batch", "decode", "model_session", "open_session", "run_batches", "run_session"]
