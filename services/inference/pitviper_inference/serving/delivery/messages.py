"""What receivers are told.

    {"event": "started", "source": "north", "id": "5f0c1e7a9b3d2c48", "started_s": 1798783200.2, "ended_s": null,
     "label": "drone", "score": 0.91, "box_xyxy": [314, 252, 326, 260], "size_wh": [640, 512],
     "azimuth_deg": 350.0, "elevation_deg": 12.0, "model": "pitnet-b044bdbb8a49", "track_count": 1,
     "time_s": 1798783200.2, "message_id": 1798783200200417, "service": "tower"}

- `started`, `updated` and `ended` have the keys above. `id` is the alarm's, and `time_s` is when the message was made.
  `updated` comes when a track joins, and every 2 s while a drone is in view. An alarm that a crash left open is ended
  at the next start.
- `camera_down` has a `state`, `down` or `blind`, and a `reason`. It comes once a fault has lasted 2 s, or 10 s at the
  start, and for every camera when the service stops. `camera_up` comes once a camera has seen for 2 s. A client's
  stream counts as a camera.
- `heartbeat` comes at the start and every `interval_s`. It has `ready`, the state of all `cameras`, and this receiver's
  `waiting`, `set_aside` and `lost`. It is never kept for later, and has no `message_id`.

The azimuth and elevation are those of the box's centre. The lens is taken as a pinhole, and `fov_deg` spans the picture
without any black bars. Give no `mount` to a camera that pans or zooms.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pitviper.specs.delivery import Mount
from pitviper_inference.serving.alarms.outbox import Message
from pitviper_inference.serving.delivery.bearing import bearing_deg

#: An alarm's start and end are news however late they come. The others tell a state, which a later one replaces.
_LASTING = ("started", "ended")


@dataclass(frozen=True)
class Wording:
    service_name: str
    heartbeat_s: float
    #: By camera.
    mounts: Mapping[str, Mount]
    #: What a heartbeat says of the service and its cameras.
    health: Callable[[], dict[str, Any]]

    def of(self, message: Message) -> dict[str, Any]:
        body = {**message.body, "message_id": message.id, "service": self.service_name}
        picture_xyxy = body.pop("region_xyxy", None)
        if (mount := self.mounts.get(body["source"])) and body.get("box_xyxy"):
            x0, y0, x1, y1 = body["box_xyxy"]
            centre_xy = (x0 + x1) / 2, (y0 + y1) / 2
            azimuth_deg, elevation_deg = bearing_deg(mount, centre_xy, picture_xyxy or (0, 0, *body["size_wh"]))
            body |= {"azimuth_deg": round(azimuth_deg, 3) % 360, "elevation_deg": round(elevation_deg, 3)}
        return body

    def heartbeat(self, status: Mapping[str, Any]) -> dict[str, Any]:
        """`status` is that of the receiver which gets it."""
        return {
            "event": "heartbeat",
            "source": self.service_name,
            "service": self.service_name,
            "time_s": time.time(),
            "interval_s": self.heartbeat_s,
            **self.health(),
            **{key: status[key] for key in ("waiting", "set_aside", "lost")},
        }


def outdates(later: Message, earlier: Message) -> bool:
    """Whether `earlier` would mislead a receiver that has had `later`."""
    is_same_subject = all(later.body.get(key) == earlier.body.get(key) for key in ("source", "id"))
    return is_same_subject and later.id > earlier.id and earlier.body["event"] not in _LASTING
