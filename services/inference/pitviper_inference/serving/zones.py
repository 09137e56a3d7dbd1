"""The zones to ignore, which operators may change while the service runs."""

from pathlib import Path

from pydantic import Field

from pitviper.errors import InputError
from pitviper.specs.base import MAX_YAML_BYTES, Spec, read_yaml
from pitviper.specs.serve import EVERY_SOURCE, ServeSpec, ZoneList
from pitviper.specs.tracking import Zone
from pitviper.store import atomic_file


class _Changes(Spec):
    zones: dict[str, ZoneList] = Field(default_factory=dict)


class ZoneBook:
    def __init__(self, spec: ServeSpec) -> None:
        self._configured = spec.zones
        self._file = Path(spec.zone_file) if spec.zone_file else None
        self._changes = _Changes()
        if self._file and self._file.exists():
            self._changes = _Changes.parse(read_yaml(self._file), str(self._file))

    @property
    def is_saved(self) -> bool:
        return self._file is not None

    def own(self, source: str) -> tuple[Zone, ...]:
        return self._changes.zones.get(source, self._configured.get(source, ()))

    def applying_to(self, source: str) -> tuple[Zone, ...]:
        return (*self.own(EVERY_SOURCE), *self.own(source))

    def replace(self, source: str, zones: tuple[Zone, ...]) -> None:
        """Takes effect only once it is saved."""
        changes = _Changes(zones={**self._changes.zones, source: zones})
        data = changes.model_dump_json().encode()
        if len(data) > MAX_YAML_BYTES:
            raise InputError(f"zones: over {MAX_YAML_BYTES:,} bytes for all sources together; remove some")
        if self._file:
            with atomic_file(self._file) as file:
                file.write(data)
        self._changes = changes
