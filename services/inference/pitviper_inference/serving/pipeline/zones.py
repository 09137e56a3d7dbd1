"""The zones to ignore as they are configured, or as the zone file has them."""

import json
import logging
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

from pydantic import Field

from pitviper.errors import InputError
from pitviper.specs.base import Spec
from pitviper.specs.serve import EVERY_SOURCE, ServeSpec, ZoneList
from pitviper.specs.tracking import Zone
from pitviper.store import atomic_file

log = logging.getLogger(__name__)


class _Changes(Spec):
    zones: dict[str, ZoneList] = Field(default_factory=dict)


def check_source_keys(spec: ServeSpec) -> None:
    _check_keys("zones", spec.zones, spec.cameras, "[]")
    _check_keys("rules", spec.rules, spec.cameras, "{}")


def refuse_other_case(source: str, cameras: Collection[str], setting: str = "zones") -> None:
    for name in cameras:
        if source not in cameras and name.casefold() == source.strip().casefold():
            raise InputError(f"{setting}: there is no camera named {source}; did you mean {name}?")


def _check_keys(setting: str, keys: Collection[str], cameras: Collection[str], empty: str) -> None:
    """A key that is no camera's may be a client's source, but a mistyped one leaves some camera without a key."""
    unknown = [key for key in keys if key != EVERY_SOURCE and key not in cameras]
    without_key = [name for name in cameras if name not in keys]
    for key in unknown:
        if "://" in key:
            raise InputError(f"{setting}: a key is an address; give the camera's name")
        refuse_other_case(key, cameras, setting)
        if without_key:
            meant = get_close_matches(key, without_key, cutoff=0)[0]
            raise InputError(
                f"{setting}: there is no camera named {key}; did you mean {meant}? If clients send frames as {key}, "
                f"give each camera a key too, as in `{meant}: {empty}`"
            )
        log.info("%s: %s is no camera here, so they apply to frames that clients send under that name", setting, key)


def _read_changes(path: Path) -> _Changes:
    """As JSON, which is how it is written: YAML refuses some characters that a zone's name may have."""
    try:
        values = json.loads(path.read_bytes().strip() or b"{}")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}); mend or remove it") from None
    return _Changes.parse(values, str(path))


class ZoneStore:
    def __init__(self, spec: ServeSpec) -> None:
        self._configured = spec.zones
        #: The configured keys by their lower case, until a source that differs only in case has been logged.
        self._keys = {key.casefold(): key for key in spec.zones}
        self._file = Path(spec.zone_file) if spec.zone_file else None
        self._changes = _Changes()
        if self._file and self._file.exists():
            self._changes = _read_changes(self._file)

    @property
    def sources(self) -> set[str]:
        return {*self._configured, *self._changes.zones}

    def own(self, source: str) -> tuple[Zone, ...]:
        return self._changes.zones.get(source, self._configured.get(source, ()))

    def note_other_case(self, source: str) -> None:
        if source not in self._configured and (key := self._keys.pop(source.casefold(), None)):
            log.warning("zones: those of %s do not apply to the source %s; spell both alike", key, source)

    def save(self, source: str, zones: tuple[Zone, ...]) -> None:
        """Into the zone file, if there is one. They take effect only once they are saved."""
        if self._file and zones != self.own(source):
            changes = _Changes(zones={**self._changes.zones, source: zones})
            with atomic_file(self._file) as file:
                file.write(changes.model_dump_json().encode())
            self._changes = changes
