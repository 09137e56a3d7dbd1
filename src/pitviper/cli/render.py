"""`pitviper render` and `pitviper calibrate`."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, get_args

import typer

from pitviper.cli.flags import JobOut, Json, Out, Overwrite, Seed, Server, Workers, parse_size
from pitviper.cli.output import show
from pitviper.cli.reading import reads_data
from pitviper.cli.running import Runner
from pitviper.data import open_dataset
from pitviper.data.classes import require_drones
from pitviper.errors import InputError
from pitviper.jobs import submit
from pitviper.specs.backgrounds import BackgroundsSpec
from pitviper.specs.base import read_yaml
from pitviper.specs.data import ReadOptions
from pitviper.specs.profile import Profile
from pitviper.specs.render import CalibrateSpec, Recipe, RenderSpec, RenderTracksSpec
from pitviper.steps.backgrounds import backgrounds_job
from pitviper.steps.calibrate import BACKGROUNDS_NEEDED, PICTURE_FILE, PROFILE_FILE, profile_header
from pitviper.steps.render import asset_inputs, backgrounds_for
from pitviper.store import FolderStore, Location, atomic_file, cache_folder, is_remote
from pitviper.store.fetching import local_copy
from pitviper.store.manifest import digest_of, is_output
from pitviper.store.overlap import lies_in

app = typer.Typer()

_REQUEST = "# Frames and settings: "
_BACKGROUNDS_HELP = "A set from `pitviper backgrounds`. Default: procedural ones."


@app.command()
def render(
    out: JobOut,
    count: Annotated[int | None, typer.Option(help="Frames to render, or tracks.")] = None,
    size: Annotated[str | None, typer.Option(help="WIDTHxHEIGHT. Default: 640x512; 512x512 for `paper`.")] = None,
    seed: Seed = None,
    workers: Workers = None,
    recipe: Annotated[str | None, typer.Option(help=f"One of {', '.join(get_args(Recipe))}.", metavar="NAME")] = None,
    profile: Annotated[Path | None, typer.Option(help="A profile, as `pitviper calibrate` writes one.")] = None,
    backgrounds: Annotated[list[Path] | None, typer.Option(help=f"{_BACKGROUNDS_HELP} Repeatable.")] = None,
    mesh: Annotated[
        list[Path] | None, typer.Option(help="Your own drone: glTF, OBJ, FBX or .blend. Repeatable.")
    ] = None,
    scene: Annotated[Path | None, typer.Option(help="A .blend scene of your site, rendered whole by Cycles.")] = None,
    sequence_frames: Annotated[int | None, typer.Option(help="Render video sequences of this length.")] = None,
    raw_counts: Annotated[bool | None, typer.Option("--raw-counts", help="Store 16-bit detector counts.")] = None,
    tracks: Annotated[bool, typer.Option("--tracks", help="Render tracks as patches, for the classifier.")] = False,
    settings: Annotated[Path | None, typer.Option(help="A YAML file with any render settings; flags win.")] = None,
    server: Server = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Render a labelled synthetic thermal dataset, or a set of tracks."""
    spec_type = RenderTracksSpec if tracks else RenderSpec
    for_frames = {"recipe": recipe, "scene": scene, "sequence-frames": sequence_frames, "raw-counts": raw_counts}
    for flag, value in for_frames.items():
        if tracks and value is not None:
            raise InputError(f"--{flag}: is for whole frames; leave out either it or --tracks")
    values = {}
    if settings:
        values = spec_type.parse(read_yaml(settings), str(settings)).model_dump(exclude_unset=True)
    flags = {
        "count": count,
        "seed": seed,
        "recipe": recipe,
        "sequence_frames": sequence_frames,
        "raw_counts": raw_counts,
        "profile": Profile.from_yaml(local_copy(profile)) if profile else None,
        **parse_size(size),
    }
    spec = spec_type.parse(values | {name: value for name, value in flags.items() if value is not None}, "options")

    runner = Runner(server, workers, overwrite)
    skies: Sequence[Location | Path] = backgrounds or [
        _own_backgrounds(runner, spec, Location.parse(out), mesh or [], scene)
    ]
    manifest = runner.run(spec, out, backgrounds=skies, meshes=mesh, scene=scene).manifest
    if tracks:
        classes = ", ".join(f"{number} {label}" for label, number in manifest["classes"].items())
        summary = {"out": out, "tracks": manifest["tracks"], "classes": manifest["classes"]}
        show(summary, as_json, f"{manifest['tracks']} tracks in {out}: {classes}.")
        return

    result = {key: manifest[key] for key in ("images", "empty_images", "boxes", "unseen_targets")}
    boxes = ", ".join(f"{number} {label}" for label, number in result["boxes"].items()) or "none"
    show(
        {"out": out, **result},
        as_json,
        f"{result['images']} frames in {out}. Boxes: {boxes}. {result['unseen_targets']} targets could not be seen.",
        f"Look at them with: pitviper data preview {out} --out preview.png",
    )


def _own_backgrounds(
    runner: Runner, spec: RenderSpec | RenderTracksSpec, out: Location, meshes: list[Path], scene: Path | None
) -> Location:
    """The location of procedural backgrounds for these frames."""
    skies = backgrounds_for(spec)
    # Refuse what can be refused before minutes go into backgrounds.
    if not any(is_remote(file) for file in (*meshes, scene or "")):
        asset_inputs(spec, meshes, scene)
    inside = out / "backgrounds"
    is_inside = not out.is_remote and is_output(inside.path)
    settings = spec.model_dump(mode="json")
    runner.check(spec, out, [inside] if is_inside else [], lambda earlier: earlier["spec"] == settings)
    if runner.server:
        return runner.run(skies, None).location
    # The frames that lie there may prove to be another job's, and a refusal must leave nothing among them.
    if out.is_remote or (is_output(out.path) and not is_inside and not runner.overwrite):
        return runner.run(skies, cache_folder() / "inputs" / backgrounds_job(skies, Path()).id).location
    return runner.run(skies, inside).location


@app.command()
@reads_data
def calibrate(
    dataset: Annotated[Path, typer.Argument(help="Real frames with labelled drones; a few dozen are enough.")],
    out: Out,
    reading: ReadOptions,
    backgrounds: Annotated[Path | None, typer.Option(help=_BACKGROUNDS_HELP)] = None,
    iterations: Annotated[int | None, typer.Option(help="Steps of the camera's fit; 0 fits the boxes only.")] = None,
    seed: Seed = None,
    server: Server = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Fit a profile to your camera, target sizes and box style. Pictures go beside it, as a PNG."""
    spec = CalibrateSpec.from_flags(seed=seed, iterations=iterations)
    if out.suffix.lower() not in (".yaml", ".yml") or out.is_dir():
        raise InputError(f"--out: {out} is not the name of a YAML file; give one such as profile.yaml")
    runner, picture = Runner(server), out.with_name(f"{out.stem}-{PICTURE_FILE}")
    request_line = ""
    if not server:
        require_drones(frames := open_dataset(dataset, reading))
        runner.launcher.check(spec)
        # The job's identity is known only once its backgrounds are made, which is too late for a refusal.
        request_line = f"{_REQUEST}{digest_of([spec.model_dump(mode='json'), frames.digest])[:20]}\n"
    _check_profile_place(out, [dataset, *filter(None, [backgrounds])], request_line, overwrite)
    with tempfile.TemporaryDirectory(prefix="pitviper-") as folder:
        result, place = Path(folder) / "calibration", None if server else Path(folder) / "backgrounds"
        skies = backgrounds or runner.run(BackgroundsSpec(count=BACKGROUNDS_NEEDED, seed=spec.seed), place).location
        if server:
            job_id = runner.run(spec, result, reading, dataset=dataset, backgrounds=skies).manifest["job"]["id"]
        else:
            job = runner.plan(spec, result, reading, dataset=dataset, backgrounds=skies)
            job_id = job.id
        if out.exists() and not overwrite:
            # The user may have edited it since, so even this job's own profile is left alone.
            if not out.read_bytes().startswith(profile_header(job_id).rstrip().encode()):
                raise _another_profile(out)
            runner.progress.say(f"calibrate: already done, in {out}")
        else:
            if not server:
                submit(job, runner.launcher, runner.progress)
            with atomic_file(picture) as file:
                file.write((result / PICTURE_FILE).read_bytes())
            with atomic_file(out) as file:
                file.write((result / PROFILE_FILE).read_bytes() + request_line.encode())
    fitted = Profile.from_yaml(out)
    style = fitted.boxes
    show(
        {"out": str(out), "picture": str(picture), "profile": fitted.model_dump(mode="json")},
        as_json,
        f"Fitted {out} to {fitted.calibration_frames} frames. Compare real and rendered frames in {picture}.",
        f"Your boxes are {style.scale_x:g} times a drone's width {style.margin_x_px:+g} px, "
        f"by {style.scale_y:g} times its height {style.margin_y_px:+g} px.",
        f"Render frames to train on with: pitviper render --profile {out} --recipe mixed --out synthetic",
    )


def _check_profile_place(out: Path, inputs: list[Path], request_line: str, overwrite: bool) -> None:
    if not out.exists():
        return
    if overwrite:
        if lies_in(FolderStore(out.parent), [out.name], inputs):
            raise InputError(f"{out}: the output would replace its own input; choose another --out")
        return
    text = out.read_text(errors="replace")
    is_fitted = text.startswith(profile_header("").partition("(")[0])
    if not is_fitted or (_REQUEST in text and request_line.strip() not in text):
        raise _another_profile(out)


def _another_profile(out: Path) -> InputError:
    return InputError(f"{out}: holds another profile; choose another --out, or add --overwrite")
