"""What a kind of job declares, so that the command line, the Python API and a server can all ask for it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.jobs import Job
from pitviper.model import resolve_model
from pitviper.progress import Progress
from pitviper.specs.base import JobSpec
from pitviper.specs.data import ReadOptions
from pitviper.store import Location, LocationLike, is_remote
from pitviper.store.location import naming_errors

#: A dataset in any layout; a stored dataset; a trained model; a track set; a file; a folder of photos; a pretrained
#: model's folder. It decides which files are uploaded, if the job goes to a server.
InputType = Literal["dataset", "output", "model", "tracks", "file", "photos", "folder"]
#: One input of a role, several, or none.
Given = LocationLike | Sequence[LocationLike] | None

#: Stands where a plan wants a folder, and the output is a URL.
_NO_FOLDER = Path(os.devnull)


@dataclass(frozen=True)
class Role:
    type: InputType
    required: bool = True
    many: bool = False


@dataclass(frozen=True)
class Kind:
    spec_type: type[JobSpec]
    #: Makes the job. It is called with `spec`, `output` and each given role by name: a Dataset for the type
    #: "dataset", and otherwise a Path. A role that takes many gets a list.
    plan: Callable[..., Job[Any]]
    #: By their names in the request's message.
    roles: Mapping[str, Role] = field(default_factory=dict)
    #: Whether `plan` is also given `progress`.
    takes_progress: bool = False
    #: How the dataset of a role is read, by the spec and the request's own options.
    reading: Callable[[Any, str, ReadOptions], ReadOptions] = lambda spec, role, options: options
    #: How many workers could share the job, by its spec and its stored datasets' frames. No result depends on it.
    workers: Callable[[Any, int], int] = lambda spec, frames: 1
    #: Its key under `workers` in the chart's values.
    pod: Callable[[Any], str] = lambda spec: "core" if spec.service == "local" else spec.environment()
    #: Whether it submits jobs of its own, and mostly waits for them.
    is_driver: ClassVar[bool] = False

    def separate(
        self, spec: JobSpec, given: Mapping[str, Given], is_folder: Callable[[str], bool]
    ) -> tuple[JobSpec, dict[str, list[LocationLike]]]:
        """The spec without the inputs that it names, and all inputs by role, checked against `roles`.

        `is_folder` tells a pretrained model's folder from its name on a hub.
        """
        inputs = {role: _listed(locations) for role, locations in given.items() if locations}
        values = spec.model_dump(exclude_unset=True)
        self.move_inputs(values, inputs, is_folder)
        for role in inputs.keys() - self.roles.keys():
            raise InputError(f"{role}: not an input of a {spec.step} job, which takes: {', '.join(self.roles)}")
        for role, rule in self.roles.items():
            if rule.required and role not in inputs:
                raise InputError(f"{role}: a {spec.step} job needs this input; give its location")
            if not rule.many and len(inputs.get(role, ())) > 1:
                raise InputError(f"{role}: a {spec.step} job takes one; give one location")
        return spec.parse(values, "spec"), inputs

    def move_inputs(
        self, values: dict[str, Any], inputs: dict[str, list[LocationLike]], is_folder: Callable[[str], bool]
    ) -> None:
        """A spec's field that has the name of a role is that input."""
        for role, rule in self.roles.items():
            if isinstance(values.get(role), str) and (rule.type != "folder" or is_folder(values[role])):
                if role in inputs:
                    raise InputError(f"{role}: is given both in the spec and beside it; give it once")
                inputs[role] = [values.pop(role)]

    def parse(self, spec: JobSpec, given: Mapping[str, Given]) -> tuple[JobSpec, dict[str, list[Location]]]:
        """As `separate`, for what a user names on their own machine. There, a model may also be `shipped`."""
        spec, inputs = self.separate(spec, given, lambda name: is_remote(name) or Path(name).is_dir())

        def located(role: str, name: LocationLike) -> Location:
            if self.roles[role].type == "model" and not isinstance(name, Location):
                name = resolve_model(name)
            location = Location.parse(name)
            return location if location.is_remote else Location(location.path.expanduser())

        return spec, {role: [located(role, name) for name in names] for role, names in inputs.items()}

    def job(
        self,
        spec: JobSpec,
        inputs: Mapping[str, Sequence[Location]],
        output: Location,
        reading_of: Callable[[str, Location], ReadOptions],
        local_path: Callable[[Location], Path],
        progress: Progress,
    ) -> Job[Any]:
        """Open the inputs, each at its `local_path`, and plan the job. `reading_of` takes a role and a location."""
        paths = {location: local_path(location) for locations in inputs.values() for location in locations}
        origins = {path.absolute(): location for location, path in paths.items() if location.is_remote}
        arguments: dict[str, Any] = {}
        with naming_errors(origins):
            for role, locations in inputs.items():
                opened: list[Any] = [paths[location] for location in locations]
                # A driver opens its datasets itself, and says what it finds.
                if self.roles[role].type == "dataset" and not self.is_driver:
                    opened = [open_dataset(paths[location], reading_of(role, location)) for location in locations]
                    for location, dataset in zip(locations, opened, strict=True):
                        for note in dataset.notes:
                            progress.say(f"{location}: {note}")
                arguments[role] = opened if self.roles[role].many else opened[0]
            job = self.job_of(spec, arguments, _NO_FOLDER if output.is_remote else output.path, progress)
        return replace(job, origins=origins, remote=output if output.is_remote else None)

    def job_of(self, spec: JobSpec, opened: Mapping[str, Any], output: Path, progress: Progress) -> Job[Any]:
        """Plan the job, from inputs as `plan` takes them."""
        return self.plan(spec=spec, output=output, **opened, **({"progress": progress} if self.takes_progress else {}))


def _listed(given: LocationLike | Sequence[LocationLike]) -> list[LocationLike]:
    return [given] if isinstance(given, LocationLike) else list(given)
