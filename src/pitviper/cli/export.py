"""`pitviper export`"""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from pitviper.cli.flags import MODEL_HELP, JobOut, Json, Overwrite, Server, Workers, parse_size
from pitviper.cli.output import show, table
from pitviper.cli.reading import reads_data
from pitviper.cli.running import Runner
from pitviper.model import CARD_FILE
from pitviper.specs.data import ReadOptions
from pitviper.specs.export import ExportSpec, Format

app = typer.Typer()


def _for_triton(description: str, metavar: str) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Triton")


@app.command()
@reads_data
def export(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    kind: Annotated[str, typer.Option("--format", help=f"One of {', '.join(get_args(Format))}.", metavar="NAME")],
    out: JobOut,
    reading: ReadOptions,
    data: Annotated[
        Path | None,
        typer.Option(metavar="DATASET", help="Check the export on these frames, labelled or not. Default: drawn ones."),
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option(help="fp32, fp16, or int8 for pitnet on a CPU. Default: fp16 for TensorRT.", metavar="NAME"),
    ] = None,
    size: Annotated[
        str | None, typer.Option(help="WIDTHxHEIGHT of the timed frame, and an engine's largest. Default: 640x512.")
    ] = None,
    max_batch: Annotated[int | None, typer.Option(help="The largest batch of Triton or of an engine.")] = None,
    check_frames: Annotated[int | None, typer.Option(help="The most frames to check on.")] = None,
    latency_runs: Annotated[int | None, typer.Option(help="Timed runs. Default: 100.")] = None,
    triton_backend: Annotated[str | None, _for_triton("onnx or tensorrt. Default: onnx.", "NAME")] = None,
    name: Annotated[str | None, _for_triton("The model's name. Default: pitviper.", "NAME")] = None,
    max_queue: Annotated[int | None, _for_triton("Requests that may wait. Default: 64.", "N")] = None,
    queue_delay_us: Annotated[int | None, _for_triton("How long to wait for a fuller batch. Default: 0.", "N")] = None,
    server: Server = None,
    workers: Workers = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Convert a model for another runtime, check that it is as good, and time it."""
    triton = {"backend": triton_backend, "name": name, "max_queue": max_queue, "queue_delay_us": queue_delay_us}
    spec = ExportSpec.from_flags(
        format=kind.lower(),
        precision=precision and precision.lower(),
        max_batch=max_batch,
        check_frames=check_frames,
        latency_runs=latency_runs,
        triton={key: value for key, value in triton.items() if value is not None},
        **parse_size(size),
    )
    result = Runner(server, workers, overwrite).run(spec, out, reading, model=model, data=data)
    _report(result.manifest, out, as_json)


def _report(manifest: dict[str, Any], out: str, as_json: bool) -> None:
    check, latency, frame = manifest["check"], manifest["latency"], manifest["frame"]
    rows = [
        ["Parameters", f"{manifest['parameters']:,}"],
        [f"GFLOPs at {frame['width']}x{frame['height']}", f"{manifest['gflops']:.2f}"],
        [f"Latency, mean of {latency['runs']}", f"{latency['mean_ms']:.2f} ms"],
        ["Frames a second", f"{latency['frames_per_s']:.1f}"],
    ]
    if check["source"]:
        for title, key in (("mAP@50", "map50"), ("mAP@50:95", "map50_95")):
            rows.append([f"{title}, model and export", f"{check['source'][key]:.3f}, {check['export'][key]:.3f}"])
    own_frames = any(source["role"] == "data" for source in manifest["job"]["inputs"])
    checked = f"Checked on {check['frames']:,} {'of your' if own_frames else 'drawn'} frames"
    show(
        {**manifest, "format": manifest["exported_as"], "out": out},
        as_json,
        f"{out}: {', '.join(manifest['files'])}",
        table([f"{manifest['family']} in {manifest['precision']}", manifest["runtime"]], rows),
        f"Timed on {manifest['device']}.",
        f"{checked}, against {check['against']}."
        if check["source"]
        else f"{checked}. The model tells no place there from another, so only its scores could be compared.",
        *([f"Run it: pitviper detect SOURCE --model {out}"] if CARD_FILE in manifest["files"] else []),
    )
