"""When to tell that a camera is down, blind or back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

State = Literal["up", "blind", "down"]

#: A fault is told once it has come and gone for this long, and a camera that is just being opened gets longer.
_FAULT_S, _OPENING_S = 2.0, 10.0
#: A camera is back once it has seen for this long without a break.
_STEADY_S = 2.0


class Condition(NamedTuple):
    state: State
    reason: str | None = None


@dataclass
class _Camera:
    told: State | None = None
    #: When the present spell of faults, or of none, began.
    faulty_since_s: float | None = None
    sound_since_s: float | None = None

    def see(self, state: State, now_s: float) -> bool:
        """Whether this state is news."""
        if state == "up":
            self.sound_since_s = now_s if self.sound_since_s is None else self.sound_since_s
            if is_due := now_s - self.sound_since_s >= _STEADY_S:
                self.faulty_since_s = None
        else:
            self.sound_since_s = None
            if self.faulty_since_s is None or state == self.told:
                self.faulty_since_s = now_s
            is_due = now_s - self.faulty_since_s >= (_FAULT_S if self.told else _OPENING_S)
        if not is_due or state == self.told:
            return False
        self.told, self.faulty_since_s = state, None
        return True


class CameraReports:
    """A camera's first state is told too, since a receiver may still hold one from before the service started."""

    def __init__(self) -> None:
        self._cameras: dict[str, _Camera] = {}

    def told(self, name: str) -> State | None:
        return self._cameras[name].told if name in self._cameras else None

    def changes(self, conditions: Mapping[str, Condition], now_s: float, gone: str) -> list[dict[str, Any]]:
        """The messages that are due. A camera that is no longer among `conditions` is down, for the reason `gone`."""
        messages = []
        for name in [name for name in self._cameras if name not in conditions]:
            if self._cameras.pop(name).told in ("up", "blind"):
                messages.append(_message(name, Condition("down", gone)))
        for name, condition in conditions.items():
            if self._cameras.setdefault(name, _Camera()).see(condition.state, now_s):
                messages.append(_message(name, condition))
        return messages


def _message(name: str, condition: Condition) -> dict[str, Any]:
    return {"event": "camera_up" if condition.state == "up" else "camera_down", "source": name, **condition._asdict()}
