"""Where the service sends its alarms, and where a fixed camera looks."""

import re
import socket
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import Field, SecretStr, model_validator

from pitviper.errors import InputError
from pitviper.specs.base import Spec

EventName = Literal["started", "updated", "ended", "camera_down", "camera_up", "heartbeat"]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]

WEBHOOK_SCHEMES, MQTT_SCHEMES = ("http", "https"), ("mqtt", "mqtts")
#: Names go into metrics and MQTT's topics as they are.
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
_MAX_RECEIVERS = 16
_MAX_URL_CHARACTERS = 8000


class Mount(Spec):
    """Where a fixed camera looks. Its alarms then tell the drone's azimuth and elevation."""

    heading_deg: float = Field(ge=-360, le=360)
    """Of the picture's centre, clockwise from north."""
    tilt_deg: float = Field(ge=-90, le=90)
    """Of the picture's centre, above the horizon."""
    fov_deg: float = Field(gt=0, lt=180)
    """The field of view from the picture's left edge to its right."""
    vertical_fov_deg: float | None = Field(None, gt=0, lt=180)
    """None means square pixels. An analogue grabber's are not."""
    roll_deg: float = Field(0, ge=-180, le=180)
    """How far the camera is turned clockwise, as seen from behind."""


class ReceiverSpec(Spec):
    """A webhook or an MQTT broker. YAML may give the address alone."""

    url: SecretStr | None = None
    """http(s)://HOST/PATH for a webhook, or mqtt(s)://HOST/TOPIC for a broker. It is never shown."""
    url_env: Variable | None = None
    """Instead of `url`: the environment variable that holds it."""
    password_env: Variable | None = None
    """The environment variable that holds the password of the user in the address."""
    token_env: Variable | None = None
    """The environment variable that holds a webhook's bearer token."""
    events: tuple[EventName, ...] | None = Field(None, min_length=1)
    """Send only these. None means all."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give its address as either url or url_env")
        if self.url is not None:
            self.split(self.url.get_secret_value())
        return self

    def split(self, url: str) -> SplitResult:
        """The parts of this receiver's address. The ValueError for a wrong one does not quote it."""
        address = _split(url.strip())
        if self.password_env and not address.username:
            raise ValueError("password_env needs a user in the address, as in mqtt://USER@HOST")
        if self.token_env and (address.scheme in MQTT_SCHEMES or address.username):
            raise ValueError("token_env is for a webhook without a user; for a user's password give password_env")
        return address


class DeliverySpec(Spec):
    receivers: dict[str, ReceiverSpec] = Field(default_factory=dict, max_length=_MAX_RECEIVERS)
    """By name. What waits for a receiver is kept under its name, so its address may change."""
    name: str | None = None
    """What this service calls itself in its messages. None means the machine's name."""
    heartbeat_s: float = Field(30, ge=0.1, le=86_400)
    """The time between heartbeats."""
    timeout_s: float = Field(10, gt=0, le=300)
    """How long a receiver may take to accept one message."""

    @model_validator(mode="after")
    def _has_plain_names(self) -> Self:
        for key, names in (("receivers", list(self.receivers)), ("name", [self.name] if self.name else [])):
            if not all(re.fullmatch(_NAME, name) for name in names):
                raise ValueError(f"{key}: a name is up to 64 letters from A to Z, digits, dots, dashes and underscores")
        return self

    @property
    def service_name(self) -> str:
        return self.name or socket.gethostname()

    def named(self, webhooks: Sequence[str], brokers: Sequence[str]) -> dict[str, str]:
        """The addresses of --webhook and --mqtt as further `receivers`: webhook, webhook-2, mqtt and so on."""
        added: dict[str, str] = {}
        for kind, urls, schemes in (("webhook", webhooks, WEBHOOK_SCHEMES), ("mqtt", brokers, MQTT_SCHEMES)):
            names = (kind, *(f"{kind}-{number}" for number in range(2, len(self.receivers) + len(urls) + 1)))
            free_names = (name for name in names if name not in self.receivers)
            for name, url in zip(free_names, urls, strict=False):
                if url.strip().partition("://")[0].lower() not in schemes:
                    raise InputError(f"--{kind}: the address must begin with {schemes[0]}:// or {schemes[1]}://")
                added[name] = url
        return added


def topic_of(address: SplitResult) -> str:
    """What the topics of a broker's messages begin with."""
    return unquote(address.path).strip("/") or "pitviper"


def _split(url: str) -> SplitResult:
    try:
        address = urlsplit(url)
        is_whole = bool(address.hostname and address.hostname.encode("idna")) and address.port != 0
    except ValueError:
        is_whole = False
    if not url.lower().startswith(tuple(f"{scheme}://" for scheme in WEBHOOK_SCHEMES + MQTT_SCHEMES)):
        raise ValueError("the address must begin with http://, https://, mqtt:// or mqtts://")
    if len(url) > _MAX_URL_CHARACTERS or not url.isprintable() or " " in url:
        raise ValueError(f"an address has no spaces or line breaks, and at most {_MAX_URL_CHARACTERS:,} characters")
    # A password with one of these signs ends the host early, and the rest would be sent to a host of the user's name.
    is_cut = is_whole and address.scheme in MQTT_SCHEMES and ("@" in address.path or "?" in url)
    if not is_whole or is_cut or "#" in url:
        raise ValueError(
            "expected SCHEME://USER:PASSWORD@HOST:PORT/PATH; in a password write / as %2F, # as %23 and ? as %3F, "
            "or use password_env"
        )
    if address.scheme in MQTT_SCHEMES and re.search(r"^\$|[+#\x00-\x1f]", topic_of(address)):
        raise ValueError("the path is the topic to publish under, so it has no + or #, and does not begin with $")
    return address
