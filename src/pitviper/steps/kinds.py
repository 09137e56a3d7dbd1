"""Every kind of job that can be asked for by a spec and named inputs. Each is declared in its own module."""

from pitviper.errors import InputError
from pitviper.specs.base import JobSpec
from pitviper.steps import (
    analyze,
    backgrounds,
    calibrate,
    evaluate,
    export,
    find_tracks,
    render,
    run,
    select,
    train,
    train_classifier,
)
from pitviper.steps.base import Kind

_ALL = (
    *backgrounds.KINDS,
    render.KIND,
    render.TRACKS_KIND,
    calibrate.KIND,
    analyze.KIND,
    select.KIND,
    train.KIND,
    find_tracks.KIND,
    train_classifier.KIND,
    evaluate.KIND,
    export.KIND,
    run.KIND,
)
KINDS = {kind.spec_type.step: kind for kind in _ALL}


def kind_of(spec: JobSpec) -> Kind:
    kind = KINDS.get(spec.step)
    if kind is None or not isinstance(spec, kind.spec_type):
        raise InputError(f"{type(spec).__name__}: no server runs this step; run it on this machine")
    return kind
