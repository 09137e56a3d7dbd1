"""The zones to ignore, which operators may change while the service runs."""

import json
import logging
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

from pydantic import Field

from pitviper.errors import InputError
from pitviper.specs.base import MAX_YAML_BYTES, Spec
from pitviper.specs.serve import EVERY_SOURCE, ServeSpec, ZoneList
from pitviper.specs.tracking import Zone
from pitviper.store import atomic_file

log = logging.getLogger(__name__)


class _Changes(Spec):
    zones: dict[str, ZoneList] = Field(default_factory=dict)


def check_zone_keys(spec: ServeSpec) -> None:
    """A key that is no camera's may be a client's source, but a mistyped one leaves some camera without a key."""
    unknown = [key for key in spec.zones if key != EVERY_SOURCE and key not in spec.cameras]
    without_zones = [name for name in spec.cameras if name not in spec.zones]
    for key in unknown:
        if "://" in key:
            raise InputError("zones: a key is an address; give the camera's name")
        _refuse_other_case(key, spec.cameras)
        if without_zones:
            meant = get_close_matches(key, without_zones, cutoff=0)[0]
            raise InputError(
                f"zones: there is no camera named {key}; did you mean {meant}? If clients send frames as {key}, "
                f"give each camera a key too, as in `{meant}: []`"
            )
        log.info("zones: %s is no camera here, so its zones apply to frames that clients send under that name", key)


def _refuse_other_case(source: str, cameras: Collection[str]) -> None:
    for name in cameras:
        if source not in cameras and name.casefold() == source.strip().casefold():
            raise InputError(f"zones: there is no camera named {source}; did you mean {name}?")


def _read_changes(path: Path) -> _Changes:
    """As JSON, which is how it is written: YAML refuses some characters that a zone's name may have."""
    try:
        values = json.loads(path.read_bytes().strip() or b"{}")
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}); mend or remove it") from None
    return _Changes.parse(values, str(path))


class ZoneStore:
    def __init__(self, spec: ServeSpec) -> None:
        self._configured, self._cameras = spec.zones, spec.cameras
        #: The configured keys by their lower case, until a source that differs only in case has been logged.
        self._keys = {key.casefold(): key for key in spec.zones}
        self._file = Path(spec.zone_file) if spec.zone_file else None
        self._changes = _Changes()
        if self._file and self._file.exists():
            self._changes = _read_changes(self._file)

    @property
    def is_saved(self) -> bool:
        return self._file is not None

    def own(self, source: str) -> tuple[Zone, ...]:
        return self._changes.zones.get(source, self._configured.get(source, ()))

    def applying_to(self, source: str) -> tuple[Zone, ...]:
        if source not in self._configured and (key := self._keys.pop(source.casefold(), None)):
            log.warning("zones: those of %s do not apply to the source %s; spell both alike", key, source)
        return (*self.own(EVERY_SOURCE), *self.own(source))

    def replace(self, source: str, zones: tuple[Zone, ...]) -> None:
        """Takes effect only once it is saved."""
        _refuse_other_case(source, self._cameras)
        changes = _Changes(zones={**self._changes.zones, source: zones})
        data = changes.model_dump_json().encode()
        if len(data) > MAX_YAML_BYTES:
            raise InputError(f"zones: over {MAX_YAML_BYTES:,} bytes for all sources together; remove some")
        if self._file:
            with atomic_file(self._file) as file:
                file.write(data)
        self._changes = changes
