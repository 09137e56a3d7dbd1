"""The jobs that render a synthetic dataset, and a set of tracks."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from pitviper.data.stored import StoredDataset
from pitviper.errors import InputError
from pitviper.jobs import Input, Job
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.render import TRACKS_PER_BACKGROUND, TRACKS_PER_SHARD, RenderSpec, RenderTracksSpec
from pitviper.steps.base import Kind, Role

#: Beyond this, more backgrounds add less variety than the windows cut from them.
MOST_BACKGROUNDS = 1000


def backgrounds_for(spec: RenderSpec | RenderTracksSpec) -> BackgroundsSpec:
    """Procedural backgrounds that are enough, and large enough, for these frames or tracks."""
    usual = BackgroundsSpec()
    if isinstance(spec, RenderTracksSpec):
        needed = spec.count / TRACKS_PER_BACKGROUND
    else:
        needed = spec.scenes / spec.scenes_per_background
    return BackgroundsSpec(
        count=min(math.ceil(needed), MOST_BACKGROUNDS),
        seed=spec.seed,
        width=max(usual.width, spec.width),
        height=max(usual.height, spec.height),
    )


def render_job(
    spec: RenderSpec,
    backgrounds: Path | Sequence[Path],
    output: Path,
    meshes: Sequence[Path] = (),
    scene: Path | None = None,
) -> Job[RenderSpec]:
    """Several sets of backgrounds get equal shares of the frames."""
    return Job(spec, output, _inputs(spec, backgrounds, meshes, scene), shards=_shards(spec), units=spec.count)


def render_tracks_job(
    spec: RenderTracksSpec, backgrounds: Path | Sequence[Path], output: Path, meshes: Sequence[Path] = ()
) -> Job[RenderTracksSpec]:
    """Several sets of backgrounds get equal shares of the tracks."""
    return Job(spec, output, _inputs(spec, backgrounds, meshes), shards=_track_shards(spec), units=spec.count)


def _inputs(
    spec: RenderSpec | RenderTracksSpec,
    backgrounds: Path | Sequence[Path],
    meshes: Sequence[Path],
    scene: Path | None = None,
) -> tuple[Input, ...]:
    folders = [backgrounds] if isinstance(backgrounds, Path) else backgrounds
    return *map(backgrounds_input, folders), *asset_inputs(spec, meshes, scene)


def asset_inputs(spec: RenderSpec | RenderTracksSpec, meshes: Sequence[Path], scene: Path | None) -> list[Input]:
    inputs = [Input.of_file("mesh", mesh) for mesh in meshes]
    if scene is not None:
        if isinstance(spec, RenderSpec) and spec.recipe != "radiometric":
            raise InputError(f"{scene}: a .blend scene has temperatures, not greys; add --recipe radiometric")
        inputs.append(Input.of_file("scene", scene))
    for file in filter(None, (*meshes, scene)):
        inputs += [Input.of_file("buffer", buffer) for buffer in buffers_of(file)]
    return inputs


def buffers_of(path: Path) -> list[Path]:
    """The files in which a .gltf keeps its vertices."""
    if path.suffix.lower() != ".gltf":
        return []
    try:
        uris = [buffer.get("uri", "data:") for buffer in json.loads(path.read_bytes()).get("buffers", ())]
        return [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not a glTF file ({error}); export or copy it again") from error


def backgrounds_input(folder: Path) -> Input:
    backgrounds = StoredDataset(folder)
    if backgrounds.labelled or not len(backgrounds):
        # Its drones would be in the rendered frames without a box.
        raise InputError(f"{folder}: not a set of backgrounds; make one with `pitviper backgrounds`")
    return Input.of_dataset("backgrounds", backgrounds)


def _shards(spec: RenderSpec, frames: int = 0) -> int:
    return math.ceil(spec.scenes / spec.scenes_per_shard)


def _track_shards(spec: RenderTracksSpec, frames: int = 0) -> int:
    return math.ceil(spec.count / TRACKS_PER_SHARD)


_ROLES = {"backgrounds": Role("output", many=True), "meshes": Role("file", required=False, many=True)}
KIND = Kind(RenderSpec, render_job, {**_ROLES, "scene": Role("file", required=False)}, workers=_shards)
TRACKS_KIND = Kind(RenderTracksSpec, render_tracks_job, _ROLES, workers=_track_shards)
