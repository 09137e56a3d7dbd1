"""`pitviper backgrounds` and `pitviper photos`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pitviper.cli import flags
from pitviper.cli.output import show
from pitviper.cli.reading import reads_data
from pitviper.cli.running import Runner
from pitviper.errors import InputError
from pitviper.jobs.job import SpecT
from pitviper.specs import backgrounds as specs
from pitviper.specs.data import ReadOptions

app = typer.Typer()

Count = Annotated[int | None, typer.Option("--count", help="How many. Default: 200.")]


def _flux_option(flag: str, description: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=description, metavar=metavar, rich_help_panel="With --flux")


def _pool_option(flag: str, example: str) -> Any:
    return typer.Option(flag, help=f"A keyword, such as {example}, in place of the built-in ones. Repeatable.")


@app.command()
@reads_data
def backgrounds(
    out: flags.JobOut,
    reading: ReadOptions,
    count: Count = None,
    photos: Annotated[
        Path | None, typer.Option(help="Make visible-light photos look thermal, with no model.", metavar="DIR")
    ] = None,
    flux: Annotated[
        bool, typer.Option("--flux", help="With --photos: describe them with Florence-2 and repaint them with FLUX.")
    ] = False,
    site: Annotated[
        Path | None, typer.Option(help="Use your own thermal frames in which nothing flies.", metavar="DATASET")
    ] = None,
    size: Annotated[
        str | None, typer.Option(help="Default: 1024x768, or 2048x1024 with --flux.", metavar="WxH")
    ] = None,
    seed: flags.Seed = None,
    captioner: Annotated[str | None, _flux_option("--captioner", f"Default: {specs.FLORENCE}.", "NAME|DIR")] = None,
    generator: Annotated[str | None, _flux_option("--generator", f"Default: {specs.FLUX}.", "NAME|DIR")] = None,
    prompt: Annotated[
        str | None, _flux_option("--prompt", "The infrared prompt that goes before each caption.")
    ] = None,
    denoising_steps: Annotated[int | None, _flux_option("--steps", "Default: 4, for distilled models.")] = None,
    guidance: Annotated[float | None, _flux_option("--guidance", "Default: 1.")] = None,
    attempts: Annotated[
        int | None, _flux_option("--attempts", "Most pictures for each background. Default: 3.")
    ] = None,
    keep_rejected: Annotated[bool | None, _flux_option("--keep-rejected", "Keep implausible pictures too.")] = None,
    workers: flags.Workers = None,
    server: flags.Server = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Make backgrounds for `render`: procedural ones, or from photos or frames of your site."""
    if site and (photos or flux):
        raise InputError("--site: does not go with --photos or --flux; make one set of each, and give both to render")
    if flux and not photos:
        raise InputError("--flux: needs photos to describe; add --photos DIR")
    if not site and reading != ReadOptions():
        raise InputError("the options for reading your data apply only to --site; remove them")
    given: dict[str, Any] = {"count": count, "seed": seed, **flags.parse_size(size)}
    given |= {"captioner": captioner, "generator": generator}
    given |= {"prompt": prompt, "steps": denoising_steps, "guidance": guidance, "attempts": attempts}
    given |= {"keep_rejected": keep_rejected}
    spec: Any
    if site:
        spec = _spec(specs.SiteBackgroundsSpec, given, "--site")
    elif flux:
        spec = _spec(specs.FluxBackgroundsSpec, given, "--flux")
        # Each worker would hold a copy of FLUX.
        workers = 1 if workers is None and not server else workers
    elif photos:
        spec = _spec(specs.PhotoBackgroundsSpec, given, "--photos without --flux")
    else:
        spec = _spec(specs.BackgroundsSpec, given, "procedural backgrounds")
    runner = Runner(server, workers, overwrite)
    manifest = runner.run(spec, out, reading, title="backgrounds", frames=site, photos=photos).manifest
    _show(manifest, out, "backgrounds", count or manifest["job"]["spec"]["count"], as_json)


@app.command()
def photos(
    out: flags.JobOut,
    providers: Annotated[
        list[str] | None, typer.Option("--from", help="pexels or pixabay. Repeatable. Default: both.", metavar="NAME")
    ] = None,
    count: Count = None,
    have_permission: Annotated[
        bool, typer.Option("--have-permission", help="The provider has allowed you to collect photos for training.")
    ] = False,
    environments: Annotated[list[str] | None, _pool_option("--environment", "harbour")] = None,
    weather: Annotated[list[str] | None, _pool_option("--weather", "overcast")] = None,
    angles: Annotated[list[str] | None, _pool_option("--angle", "horizon")] = None,
    per_page: Annotated[int | None, typer.Option(help="Results a request, 3 to 80. Default: 20.")] = None,
    seed: flags.Seed = None,
    server: flags.Server = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Fetch outdoor photos for `backgrounds --photos`. Keys come from PEXELS_API_KEY and PIXABAY_API_KEY."""
    pools = {"environments": environments, "weather": weather, "angles": angles}
    spec = specs.PhotosSpec.from_flags(providers=providers, count=count, per_page=per_page, seed=seed, **pools)
    if not have_permission:
        raise InputError(
            "Pexels' terms bar collecting photos for machine learning without its permission, and Pixabay's bar mass "
            "downloads; ask the provider, then add --have-permission, or use photos of your own"
        )
    manifest = Runner(server, None, overwrite).run(spec, out).manifest
    _show(manifest, out, "photos", spec.count, as_json)


def _spec(spec_type: type[SpecT], given: dict[str, Any], source: str) -> SpecT:
    for name, value in given.items():
        if value is not None and name not in spec_type.model_fields:
            flag = "size" if name == "width" else name.replace("_", "-")
            raise InputError(f"--{flag}: does not apply to {source}; remove it")
    return spec_type.from_flags(**given)


def _show(manifest: dict[str, Any], out: str, noun: str, asked: int, as_json: bool) -> None:
    reported = ("images", "left_out", "screened", "painted_over", "provided_by")
    result = {"out": out, "asked": asked} | {key: manifest[key] for key in reported if key in manifest}
    short = f", of {asked:,} asked for" if manifest["images"] < asked else ""
    lines = [f"{manifest['images']:,} {noun} in {out}{short}"]
    if screened := manifest.get("screened"):
        lines.append(f"the shipped detector searched {screened:,} frames that no person has labelled")
    for reason, group in manifest["left_out"].items():
        lines.append(f"left out, {reason}: {group['count']:,} (such as {group['examples'][0]})")
    if painted := manifest.get("painted_over"):
        lines.append(
            f"spots that look like a target, such as lamps, were painted over in {painted:,} backgrounds; if nothing "
            "flies in any frame, --unlabelled empty keeps them"
        )
    show(result, as_json, *lines, *manifest.get("provided_by", ()))
