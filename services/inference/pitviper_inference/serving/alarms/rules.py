"""Each camera's rules: as configured, and as operators have changed them while a service ran."""

import hashlib
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import Field

from pitviper.errors import InputError, NotFoundError
from pitviper.specs.base import MAX_YAML_BYTES, Spec
from pitviper.specs.serve import DEFAULT_JOIN_S, EVERY_SOURCE, RuleSettings, RuleSpec, ServeSpec
from pitviper.specs.tracking import MAX_ZONES, TrackSpec, Zone
from pitviper_inference.history.incidents import AlarmRules
from pitviper_inference.history.writer import Write
from pitviper_inference.serving.alarms.journal import Journal
from pitviper_inference.serving.pipeline.zones import ZoneStore, refuse_other_case

_STORE = "INSERT OR REPLACE INTO rules VALUES (:source, :changes)"


class RuleZone(Zone):
    kind: Literal["ignore", "alarm"] = "ignore"

    @property
    def id(self) -> str:
        """It follows from the content, so a request about a zone that has since been changed finds none."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, **self.model_dump()}


class Rules(NamedTuple):
    """What holds for one source, with that of all sources."""

    tracking: TrackSpec
    ignored: tuple[Zone, ...]
    alarming: AlarmRules


class _Changes(Spec):
    """Each is stored with what was configured when it was made, so that a later edit of the configuration counts."""

    zones: tuple[RuleZone, ...] = ()
    configured_zone_ids: tuple[str, ...] = ()
    settings: dict[str, float] = Field(default_factory=dict)
    configured_settings: dict[str, float | None] = Field(default_factory=dict)


class RuleBook:
    """For the event loop."""

    def __init__(self, spec: ServeSpec, journal: Journal, stored: sqlite3.Connection) -> None:
        self._spec, self._journal = spec, journal
        self.configured_zones = ZoneStore(spec)
        rows = stored.execute("SELECT source, changes FROM rules")
        self._changes = {source: _Changes.model_validate_json(text) for source, text in rows}
        self.revision = 0
        self._rules: dict[str, Rules] = {}
        self._work_out()

    @property
    def sources(self) -> set[str]:
        """Those that have rules or zones of their own."""
        return {EVERY_SOURCE, *self._spec.rules, *self.configured_zones.sources, *self._changes}

    def of(self, source: str) -> Rules:
        return self._rules.get(source) or self._rules[EVERY_SOURCE]

    def applying_to(self, source: str) -> tuple[Zone, ...]:
        """The zones to ignore."""
        self.configured_zones.note_other_case(source)
        return self.of(source).ignored

    def zones(self, source: str) -> list[RuleZone]:
        """A source's own, as operators left them, and with what the configuration has since dropped or gained."""
        changes, configured = self._changes.get(source, _Changes()), self._configured_zones(source)
        dropped_ids = set(changes.configured_zone_ids).difference(zone.id for zone in configured)
        kept = [zone for zone in changes.zones if zone.id not in dropped_ids]
        gained = [zone for zone in configured if zone.id not in changes.configured_zone_ids]
        return list(dict.fromkeys([*kept, *gained]))

    def to_json(self, source: str) -> dict[str, Any]:
        rules, common = self.of(source), self.zones(EVERY_SOURCE) if source != EVERY_SOURCE else []
        return {
            "source": source,
            "sensitivity": rules.tracking.sensitivity,
            "join_s": rules.alarming.join_s,
            "zones": [zone.to_json() for zone in self.zones(source)],
            "common": [zone.to_json() for zone in common],
        }

    def change_settings(self, source: str, settings: Mapping[str, float | None]) -> None:
        """None returns a setting to its configured value."""
        changed = {**self._changed_settings(source), **settings}
        given = {name: value for name, value in changed.items() if value is not None}
        self._keep(source, settings=given, configured_settings=self._configured_settings(source))

    def add_zone(self, source: str, zone: RuleZone) -> None:
        self._set_zones(source, [*self.zones(source), zone])

    def change_zone(self, source: str, zone_id: str, replacement: RuleZone | None) -> None:
        zones = self.zones(source)
        if zone_id not in (zone.id for zone in zones):
            raise NotFoundError("this zone has been changed or removed meanwhile; fetch the rules again")
        changed = [replacement if zone.id == zone_id else zone for zone in zones]
        self._set_zones(source, [zone for zone in changed if zone])

    def replace_ignored(self, source: str, zones: Sequence[Zone]) -> None:
        alarm_zones = [zone for zone in self.zones(source) if zone.kind == "alarm"]
        self._set_zones(source, [*(RuleZone(**zone.model_dump()) for zone in zones), *alarm_zones])

    def _set_zones(self, source: str, zones: list[RuleZone]) -> None:
        zones = list(dict.fromkeys(zones))
        if len(zones) > MAX_ZONES:
            raise InputError(f"zones: a source may have {MAX_ZONES}; remove some")
        self._checked(source, zones=tuple(zones))
        self.configured_zones.save(source, plain(zones, "ignore"))
        configured_ids = tuple(zone.id for zone in self._configured_zones(source))
        self._keep(source, zones=tuple(zones), configured_zone_ids=configured_ids)

    def _checked(self, source: str, **update: Any) -> _Changes:
        refuse_other_case(source, self._spec.cameras)
        changes = self._changes.get(source, _Changes()).model_copy(update=update)
        together = {**self._changes, source: changes}
        if sum(len(changed.model_dump_json()) for changed in together.values()) > MAX_YAML_BYTES:
            raise InputError(f"zones: over {MAX_YAML_BYTES:,} bytes for all sources together; remove some")
        return changes

    def _keep(self, source: str, **update: Any) -> None:
        changes = self._changes[source] = self._checked(source, **update)
        self._journal.put(("rules", source), Write(_STORE, {"source": source, "changes": changes.model_dump_json()}))
        self.revision += 1
        self._work_out(None if source == EVERY_SOURCE else source)

    def _configured_zones(self, source: str) -> list[RuleZone]:
        alarm_zones = self._spec.rules.get(source, RuleSpec()).alarm_zones
        ignored = [RuleZone(**zone.model_dump()) for zone in self.configured_zones.own(source)]
        return [*ignored, *(RuleZone(**zone.model_dump(), kind="alarm") for zone in alarm_zones)]

    def _configured_settings(self, source: str) -> dict[str, float | None]:
        return self._spec.rules.get(source, RuleSpec()).model_dump(include=set(RuleSettings.model_fields))

    def _changed_settings(self, source: str) -> dict[str, float]:
        changes, configured = self._changes.get(source, _Changes()), self._configured_settings(source)
        return {
            name: value
            for name, value in changes.settings.items()
            if changes.configured_settings[name] == configured[name]
        }

    def _work_out(self, only_source: str | None = None) -> None:
        for source in [only_source] if only_source else self.sources:
            settings = {"sensitivity": self._spec.tracking.sensitivity, "join_s": DEFAULT_JOIN_S}
            zones = []
            for layer in dict.fromkeys([EVERY_SOURCE, source]):
                given = {**self._configured_settings(layer), **self._changed_settings(layer)}
                settings |= {name: value for name, value in given.items() if value is not None}
                zones += self.zones(layer)
            tracking = self._spec.tracking.model_copy(update={"sensitivity": settings["sensitivity"]})
            alarming = AlarmRules(settings["join_s"], plain(zones, "alarm"))
            self._rules[source] = Rules(tracking, plain(zones, "ignore"), alarming)


def plain(zones: Sequence[RuleZone], kind: str) -> tuple[Zone, ...]:
    """Those of one kind."""
    return tuple(Zone(name=zone.name, points=zone.points) for zone in zones if zone.kind == kind)
