"""Requests, statuses and log lines as the API's messages, and back."""

from typing import Any

from google.longrunning import operations_pb2
from google.protobuf import message_factory
from google.protobuf.timestamp import from_microseconds
from google.protobuf.timestamp_pb2 import Timestamp
from google.rpc import code_pb2

from pitviper.remote.protocol.proto_codec import fill, refuse_unknown_fields, values_of
from pitviper.remote.protocol.request import JobRequest
from pitviper.remote.protocol.status import STATES, LogLine, Status
from pitviper.steps.kinds import KINDS
from pitviper.v1 import analyzer_pb2, background_pb2, experiment_pb2, jobs_pb2, render_pb2, trainer_pb2

JOB_SERVICES = [
    service
    for module in (background_pb2, render_pb2, analyzer_pb2, trainer_pb2, experiment_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
]
_KIND_BY_SPEC = {kind.spec_type.__name__: kind for kind in KINDS.values()}
_PREFIX = "operations/"
#: The fields of a status that its messages hold under the same names.
_IN_METADATA = ("step", "output", "units_done", "units_total", "reason", "workers", "attempt", "parent")
_IN_RESULT = ("manifest", "job_id")


def _kind_of(request_type: Any) -> Any:
    return _KIND_BY_SPEC[request_type.fields_by_name["spec"].message_type.name]


#: The call that starts each step.
METHODS = {_kind_of(method.input_type).spec_type.step: method for service in JOB_SERVICES for method in service.methods}


def request_message(request: JobRequest) -> Any:
    message: Any = message_factory.GetMessageClass(METHODS[request.spec.step].input_type)()
    values, roles = request.to_json(), KINDS[request.spec.step].roles
    for name in ("spec", "reading"):
        if name in message.DESCRIPTOR.fields_by_name:
            fill(getattr(message, name), values[name])
    for location, details in values["input_details"].items():
        fill(message.input_details[location], details)
    inputs = {role: locations if roles[role].many else locations[0] for role, locations in values["inputs"].items()}
    message.MergeFrom(
        type(message)(output=request.output, overwrite=request.overwrite, parent=request.parent, **inputs)
    )
    return message


def request_of(message: Any) -> JobRequest:
    refuse_unknown_fields(message)
    kind, values = _kind_of(message.DESCRIPTOR), values_of(message)
    given = {role: values[role] for role in kind.roles if role in values}
    inputs = {role: locations if kind.roles[role].many else [locations] for role, locations in given.items()}
    return JobRequest.from_json({**values, "step": kind.spec_type.step, "inputs": inputs})


def id_of(name: str) -> str:
    return name.removeprefix(_PREFIX)


def operation_of(status: Status) -> Any:
    metadata = jobs_pb2.JobMetadata(
        **_picked(status, _IN_METADATA),
        state=f"JOB_STATE_{status.state.upper()}",
        create_time=_timestamp(status.created_s),
        end_time=None if status.ended_s is None else _timestamp(status.ended_s),
    )
    operation = operations_pb2.Operation(name=_PREFIX + status.id, done=status.done)
    operation.metadata.Pack(metadata)
    if status.state == "succeeded":
        operation.response.Pack(jobs_pb2.JobResult(output=status.output, **_picked(status, _IN_RESULT)))
    elif status.done:
        failed = code_pb2.INVALID_ARGUMENT if status.bad_input else code_pb2.INTERNAL
        operation.error.code = code_pb2.CANCELLED if status.state == "cancelled" else failed
        operation.error.message = status.error
    return operation


def status_of(operation: Any) -> Status:
    metadata, result = jobs_pb2.JobMetadata(), jobs_pb2.JobResult()
    operation.metadata.Unpack(metadata)
    operation.response.Unpack(result)
    return Status(
        id=id_of(operation.name),
        state=STATES[metadata.state - 1],
        created_s=_seconds(metadata.create_time),
        ended_s=_seconds(metadata.end_time) if metadata.HasField("end_time") else None,
        error=operation.error.message,
        bad_input=operation.error.code == code_pb2.INVALID_ARGUMENT,
        **_picked(metadata, _IN_METADATA),
        **_picked(result, _IN_RESULT),
    )


def line_message(line: LogLine) -> jobs_pb2.LogLine:
    return jobs_pb2.LogLine(time=_timestamp(line.time_s), attempt=line.attempt, worker=line.worker, text=line.text)


def line_of(message: jobs_pb2.LogLine) -> LogLine:
    return LogLine(_seconds(message.time), message.attempt, message.worker, message.text)


def _picked(source: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


def _timestamp(seconds: float) -> Timestamp:
    return from_microseconds(round(seconds * 1e6))


def _seconds(stamp: Timestamp) -> float:
    return stamp.ToMicroseconds() / 1e6
