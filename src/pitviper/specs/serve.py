"""The live service: its addresses, its model, its cameras and its limits."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, model_validator

from pitviper.errors import InputError
from pitviper.shipped_model import SHIPPED, SHIPPED_MODEL
from pitviper.specs.base import Share, Spec, describe_invalid, read_yaml
from pitviper.specs.data import Palette, ReadOptions
from pitviper.specs.delivery import DeliverySpec, Mount
from pitviper.specs.tracking import MAX_ZONES, TrackSpec, Zone

#: Streams' names go into addresses, metrics and datasets as they are.
STREAM_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
#: The key of `zones` that stands for every source.
EVERY_SOURCE = "*"
#: Under this name the metrics tell of single requests.
REQUESTS = "requests"
DEFAULT_JOIN_S = 10.0

Port = Annotated[int, Field(ge=0, le=65535)]
ZoneList = Annotated[tuple[Zone, ...], Field(max_length=MAX_ZONES)]


def is_stream_name(name: str) -> bool:
    return bool(re.fullmatch(STREAM_NAME, name)) and name != REQUESTS


class CameraSpec(Spec):
    """Frames that the service reads itself. YAML may give the source alone."""

    source: SecretStr
    """An rtsp(s):// address, an http(s):// address that gives MJPEG, a V4L2 device such as /dev/video0, or a video
    file. It is never shown."""
    password_env: str | None = Field(None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The environment variable that holds the password of the user in the address."""
    black_hot: bool | None = None
    """Warm is dark in its frames. None means as in `reading`."""
    palette: Palette | None = None
    """None means as in `reading`."""
    pixel_format: str | None = Field(None, pattern=r"^\w+$")
    """What to ask of a V4L2 device, by FFmpeg's name: gray16le for raw counts. None means its first."""
    size: str | None = Field(None, pattern=r"^\d{1,5}x\d{1,5}$")
    """The size to ask of a V4L2 device, such as 640x512."""
    repeat: bool = True
    """Play a file again whenever it ends."""
    mount: Mount | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: Any) -> Any:
        return {"source": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        source = self.source.get_secret_value()
        if not (self.is_rtsp or self.is_http):
            if "://" in source:
                raise ValueError(
                    "the source must be rtsp://, rtsps://, http://, https://, a V4L2 device or a video file"
                )
            return self
        try:
            address = urlsplit(source)
            is_whole = bool(address.hostname) and address.port != 0 and not address.fragment
        except ValueError:
            is_whole = False
        if not is_whole:
            raise ValueError(
                "expected rtsp://USER:PASSWORD@HOST:PORT/PATH; in a password write / as %2F, # as %23 and ? as %3F, "
                "or use password_env"
            )
        if self.password_env and not address.username:
            raise ValueError("password_env needs a user in the address, as in rtsp://USER@HOST/PATH")
        return self

    @property
    def is_rtsp(self) -> bool:
        return self.source.get_secret_value().lower().startswith(("rtsp://", "rtsps://"))

    @property
    def is_http(self) -> bool:
        return self.source.get_secret_value().lower().startswith(("http://", "https://"))

    @property
    def is_live(self) -> bool:
        return self.is_rtsp or self.is_http or self.is_device

    @property
    def is_device(self) -> bool:
        return self.source.get_secret_value().startswith(("/dev/video", "/dev/v4l/"))


class AlarmSpec(Spec):
    """Keeping frames with a confirmed drone, as a dataset."""

    out: str | None = None
    """A folder or an s3:// location. None keeps no frames."""
    interval_s: float = Field(2.0, ge=0)
    """A stream's frame is kept when a drone's track starts, and then this often while one is in view."""
    max_mb: float = Field(1000, gt=0)
    """The most room that the frames may take."""
    max_frames: int = Field(5000, ge=1, le=100_000)
    """Past either limit, the repeats of the longest tracks make room. A track's first frame goes last."""


class RuleSettings(Spec):
    """None means as under "*", or else the default."""

    sensitivity: Share | None = None
    """Higher misses fewer flights, and gives more false alarms. The default is that of `tracking`."""
    join_s: float | None = Field(None, ge=0, le=3600)
    """An alarm ends once no drone has been seen for this long, 10 s by default. Until then, further drones join it."""


class RuleSpec(RuleSettings):
    """When a camera raises an alarm."""

    alarm_zones: ZoneList = ()
    """If there are any, a drone raises an alarm only once it has been in one."""


class HistorySpec(Spec):
    """What the state folder keeps."""

    max_mb: float = Field(5000, ge=1)
    """Other tracks make room first, and drones and reviewed entries last."""
    track_days: float = Field(30, gt=0)
    """For tracks that were no drone, and have no verdict."""
    alarm_days: float = Field(365, gt=0)
    """For everything else."""


class Limits(Spec):
    """What bounds memory and latency."""

    max_requests: int = Field(32, ge=1, le=10_000)
    """Single requests that may be in the service at once. Further ones are refused."""
    max_wait_s: float = Field(2.0, gt=0)
    """A single request that has waited this long for its turn is refused."""
    max_streams: int = Field(64, ge=1, le=10_000)
    """Open streams and cameras. Further ones are refused."""
    stale_s: float = Field(0.1, ge=0)
    """A live frame that has waited this long is skipped, if a newer one is there."""
    stall_s: float = Field(5.0, gt=0)
    """After this long without a frame a stream's tracks end, and a camera is opened again."""
    max_frame_pixels: int = Field(4096 * 4096, ge=1, le=40_000_000)
    """Of a frame, also one of an uploaded video."""
    max_frame_bytes: int = Field(40_000_000, ge=1, le=400_000_000)
    """Of a frame as it is sent."""
    max_video_bytes: int = Field(500_000_000, ge=1)
    """Of a video that is uploaded."""


class ServeSpec(Spec):
    host: str = Field("127.0.0.1", min_length=1)
    """The address to listen on. Any but loopback needs PITVIPER_TOKEN and TLS."""
    http_port: Port = 8080
    """For the page, the HTTP routes and the metrics. 0 takes a free port."""
    grpc_port: Port = 50052
    """0 takes a free port."""
    allow_plaintext: bool = False
    """Serve other machines without TLS. The token then travels in clear, unless a proxy or the network protects it."""
    model: str | None = Field(None, min_length=1)
    """A model's folder or s3:// location, or the word `shipped`, which is the default."""
    registry: str | None = Field(None, min_length=1)
    """Instead of one model: where `models promote` puts them. The shipped detector answers until the first."""
    triton: str | None = Field(None, pattern=r"^[^/@\s]+:\d+$")
    """HOST:PORT of the gRPC port of a Triton that serves the registry. None runs the model in this process."""
    threads: int | None = Field(None, ge=1, le=1024)
    """Cores for the cameras, and for a model in this process. None means all."""
    min_score: Share | None = None
    """The least score of a detection. None means the model's own threshold."""
    reading: ReadOptions = ReadOptions()
    """How to read the frames: `black_hot` and `palette`."""
    cameras: dict[str, CameraSpec] = Field(default_factory=dict)
    """By name: up to 64 letters, digits, dots, dashes and underscores."""
    zones: dict[str, ZoneList] = Field(default_factory=dict)
    """What to ignore, by source. Those under "*" apply to all."""
    zone_file: str | None = None
    """Keeps the zones to ignore that are changed while the service runs. They take the place of that source's above."""
    rules: dict[str, RuleSpec] = Field(default_factory=dict)
    """By source. Those under "*" apply to all."""
    state: str | None = Field(None, min_length=1)
    """The folder of the history. None means one in the user's state folder."""
    history: HistorySpec | None = None
    """None means as it was last set for that folder, so that a start without this file removes nothing."""
    tracking: TrackSpec = TrackSpec()
    alarms: AlarmSpec = AlarmSpec()
    delivery: DeliverySpec = DeliverySpec()
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not all(map(is_stream_name, self.cameras)):
            raise ValueError(
                f"cameras: a name is up to 64 letters, digits, dots, dashes and underscores, and not {REQUESTS!r}"
            )
        if len(self.cameras) > self.limits.max_streams:
            raise ValueError(f"{len(self.cameras)} cameras are more than limits.max_streams; raise that")
        return self

    @classmethod
    def from_yaml(cls, path: Path) -> Self:
        """Paths in the file are relative to it."""
        spec = cls.parse(read_yaml(path), str(path))

        def placed(place: str | None) -> str | None:
            return str(path.parent / os.path.expanduser(place)) if place and "://" not in place else place  # noqa: PTH111

        paths = ("model", "registry", "zone_file", "state")
        changes: dict[str, Any] = {name: placed(getattr(spec, name)) for name in paths}
        if spec.model == SHIPPED and not Path(changes["model"]).is_dir():
            changes["model"] = str(SHIPPED_MODEL)
        cameras = {name: {"source": placed(camera.source.get_secret_value())} for name, camera in spec.cameras.items()}
        return spec.changed(str(path), {**changes, "alarms": {"out": placed(spec.alarms.out)}, "cameras": cameras})

    @classmethod
    def parse(cls, values: Any, source: str) -> Self:
        """As for any spec, but a message never quotes what may hold a password."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem, message = error.errors()[0], describe_invalid(error)
        if problem["loc"][:1] in (("cameras",), ("delivery",)) or "://" in str(problem["input"]):
            message = message.partition(" (got ")[0]
        for key in problem["loc"]:
            if "://" in str(key):
                message = message.replace(str(key), "(an address)")
        raise InputError(f"{source}: {message}")
