"""`detect`'s --out and --mot together."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pitviper.specs.evaluate import DetectSpec
from pitviper_inference.detect.annotating import AnnotatedOutput, annotated_place
from pitviper_inference.detect.atomic_output import staged
from pitviper_inference.detect.mot import MotOutput, mot_place


@contextmanager
def detect_outputs(
    sources: Sequence[Path],
    out: Path | None,
    mot: Path | None,
    overwrite: bool,
    spec: DetectSpec,
    read_paths: Iterable[Path] = (),
) -> Iterator[list[AnnotatedOutput | MotOutput]]:
    """Nothing appears at either place unless the block ends without an error, and both outputs are whole."""
    drawn, tracks = annotated_place(out) if out else None, mot_place(mot) if mot else None
    places = [place for place in (drawn, tracks) if place]
    with staged(places, sources, read_paths, overwrite) as stores, ExitStack() as stack:
        outputs: list[AnnotatedOutput | MotOutput] = []
        if tracks:
            outputs.append(
                MotOutput(sources[0], tracks.path.resolve(), stores[tracks], stack.enter_context(ExitStack()))
            )
        if drawn:
            outputs.append(AnnotatedOutput(drawn.path.resolve(), stores[drawn], spec.frame_rate_hz))
            # An encoder that is left open would keep its threads.
            stack.callback(outputs[-1].finish)
        yield outputs
        for output in outputs:
            output.finish()
