"""`pitviper serve`"""

import logging
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from pitviper.cli.api import AllowPlaintext
from pitviper.cli.flags import MODEL_HELP, MinScore
from pitviper.cli.models import RegistryLocation
from pitviper.cli.output import printable, show
from pitviper.errors import InputError, MissingExtraError
from pitviper.specs.serve import EVERY_SOURCE, STREAM_NAME, ServeSpec
from pitviper.specs.tracking import Zone

app = typer.Typer()


def _option(description: str, metavar: str, panel: str | None = None, envvar: str | None = None) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel=panel, envvar=envvar)


# Left to itself, the parser would quote a stray argument, which here may well be an address with a password.
@app.command(context_settings={"allow_extra_args": True})
def serve(
    context: typer.Context,
    model: Annotated[str | None, _option(f"{MODEL_HELP} Default: shipped.", "MODEL")] = None,
    registry: RegistryLocation = None,
    triton: Annotated[str | None, _option("Run the registry's models in this Triton.", "HOST:PORT")] = None,
    threads: Annotated[int | None, _option("Cores for the cameras and the model. Default: all.", "N")] = None,
    min_score: MinScore = None,
    config: Annotated[Path | None, _option("A YAML file of settings. Flags override it.", "FILE")] = None,
    source: Annotated[
        list[str] | None,
        _option(
            "Read an rtsp:// or http:// camera, a V4L2 device or a video file. Repeatable.", "NAME=SOURCE", "Cameras"
        ),
    ] = None,
    black_hot: Annotated[
        bool | None, typer.Option("--black-hot", help="Warm is dark in the frames.", rich_help_panel="Cameras")
    ] = None,
    palette: Annotated[str | None, _option("How to read frames in colour, as for detect.", "NAME", "Cameras")] = None,
    ignore: Annotated[
        list[str] | None,
        _option("A zone to ignore in every source, in fractions of the frame. Repeatable.", "X0,Y0,X1,Y1", "Cameras"),
    ] = None,
    zone_file: Annotated[str | None, _option("Also keep the zones to ignore here.", "FILE", "Cameras")] = None,
    state: Annotated[
        str | None,
        _option("Keep the history here. Default: ~/.local/state/pitviper/serve.", "DIR", "Alarms", "PITVIPER_STATE"),
    ] = None,
    alarms: Annotated[str | None, _option("Also keep frames with a drone here, as a dataset.", "DIR", "Alarms")] = None,
    webhook: Annotated[
        list[str] | None, _option("POST alarms to this address. Repeatable.", "URL", "Alarms", "PITVIPER_WEBHOOK")
    ] = None,
    mqtt: Annotated[
        list[str] | None,
        _option("Publish alarms to mqtt(s)://USER:PASSWORD@HOST/TOPIC. Repeatable.", "URL", "Alarms", "PITVIPER_MQTT"),
    ] = None,
    host: Annotated[
        str | None, _option("Default: 127.0.0.1. Any other needs PITVIPER_TOKEN and TLS.", "ADDRESS", "Network")
    ] = None,
    http_port: Annotated[int | None, _option("Default: 8080. 0 takes a free one.", "N", "Network")] = None,
    grpc_port: Annotated[int | None, _option("Default: 50052. 0 takes a free one.", "N", "Network")] = None,
    tls_cert: Annotated[Path | None, _option("For both ports.", "FILE", "Network", "PITVIPER_TLS_CERT")] = None,
    tls_key: Annotated[Path | None, _option("The certificate's key.", "FILE", "Network", "PITVIPER_TLS_KEY")] = None,
    allow_plaintext: AllowPlaintext = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the addresses as JSON once they take calls.")] = False,
) -> None:
    """Detect and track drones live, over gRPC, HTTP and on a web page."""
    if context.args:
        raise InputError("serve takes no argument; give a camera as --source, and a model as --model")
    flags = _given(triton=triton, threads=threads, min_score=min_score, zone_file=zone_file, host=host)
    flags |= _given(http_port=http_port, grpc_port=grpc_port, allow_plaintext=allow_plaintext or None)
    spec = ServeSpec.from_yaml(config) if config else ServeSpec()
    # A variable that is set for `models promote` must not get in the way of trying one model out.
    if (model is not None or spec.model) and _is_from_environment(context, "registry"):
        registry = None
    if not (spec.state and _is_from_environment(context, "state")):
        flags |= _given(state=state)
    if model is not None or registry is not None:
        flags |= {"model": model, "registry": registry}
    flags |= {"reading": _given(black_hot=black_hot, palette=palette), "alarms": _given(out=alarms)}
    common = [*spec.zones.get(EVERY_SOURCE, ()), *map(Zone.from_text, ignore or ())]
    flags |= {"zones": {EVERY_SOURCE: common}, "cameras": _cameras(source or [], set(spec.cameras))}
    flags |= {"delivery": {"receivers": spec.delivery.named(webhook or [], mqtt or [])}}
    spec = spec.changed("options", flags)

    from pitviper.rpc.access import token_from_environment
    from pitviper.rpc.serving import Tls

    try:
        from pitviper_inference.serving import server
    except ModuleNotFoundError as error:
        raise MissingExtraError(str(error.name), "inference") from None

    def announce(addresses: dict[str, Any]) -> None:
        # Output that goes to a file on a full disk is no reason not to detect.
        with suppress(OSError):
            titles = {"http": "Live page and HTTP", "grpc": "gRPC", "state": "History"}
            show(addresses, as_json, *(f"{title}: {addresses[key]}" for key, title in titles.items()))
            sys.stdout.flush()

    _log_to_stderr()
    server.serve(spec, token_from_environment(), Tls.given(tls_cert, tls_key), announce)


def _is_from_environment(context: typer.Context, option: str) -> bool:
    given_by = context.get_parameter_source(option)
    return given_by is not None and given_by.name == "ENVIRONMENT"


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _cameras(sources: list[str], taken: set[str]) -> dict[str, Any]:
    cameras = {}
    for number, text in enumerate(sources, 1):
        named = re.fullmatch(f"({STREAM_NAME})=(.+)", text)
        name, source = named.groups() if named else (f"camera-{number}", text)
        if name in taken or name in cameras:
            raise InputError(f"--source: two cameras are named {name}; write NAME=SOURCE with another name")
        cameras[name] = {"source": source}
    return cameras


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("pitviper_inference").setLevel(logging.INFO)
