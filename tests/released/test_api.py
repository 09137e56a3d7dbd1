"""The gRPC API keeps all that the release had, and a server takes up the release's records of planned jobs."""

import importlib
import tarfile
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2

import pitviper.v1
from pitviper import Client
from pitviper.data import open_dataset
from pitviper.errors import InputError
from pitviper.remote.schedulers.local import LocalScheduler
from pitviper.remote.server.server import ApiServer
from pitviper.store import FolderStore
from tests.api.helpers import TOKEN
from tests.released.samples import differences

HERE = Path(__file__).parent


def declarations(scope, messages, enums, services=()):
    """What a client depends on, by full name. Names count as well as numbers, since JSON goes by them."""
    for message in messages:
        name = f"{scope}.{message.name}"
        for field in message.field:
            oneof = message.oneof_decl[field.oneof_index].name if field.HasField("oneof_index") else None
            yield f"{name}.{field.name}", [field.number, field.label, field.type, field.type_name, oneof]
        yield from declarations(name, message.nested_type, message.enum_type)
    for enum in enums:
        yield from ((f"{scope}.{enum.name}.{value.name}", value.number) for value in enum.value)
    for service in services:
        for call in service.method:
            signature = [call.input_type, call.output_type, call.client_streaming, call.server_streaming]
            yield f"{scope}.{service.name}.{call.name}", signature


def api_of(files):
    return {
        name: facts
        for file in files
        for name, facts in declarations(file.package, file.message_type, file.enum_type, file.service)
    }


def test_every_field_value_and_call_keeps_its_name_number_and_type():
    released = api_of(descriptor_pb2.FileDescriptorSet.FromString((HERE / "0.1.0.binpb").read_bytes()).file)
    paths = Path(pitviper.v1.__file__).parent.glob("*_pb2.py")
    modules = [importlib.import_module(f"pitviper.v1.{path.stem}") for path in paths]
    today = api_of(descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb) for module in modules)
    assert released["pitviper.v1.RenderRequest.plan"][0] == 4
    assert differences(released, today) == []


def test_a_planned_job_that_had_ended_opens_and_one_that_waited_fails_with_the_way_on(tmp_path):
    with tarfile.open(HERE / "0.1.0-plans.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with (
        ApiServer(FolderStore(tmp_path / "planned"), LocalScheduler(1), token=TOKEN) as server,
        Client(server.address, TOKEN, connect_s=60) as client,
    ):
        jobs = {job.step: job for job in client.list()}
        ended, waiting = jobs["backgrounds"], jobs["render"]
        assert [line.text for line in client.logs(ended.id)][-1] == "shard 1 of 1 is done"
        assert client.download(ended.id, tmp_path / "skies")["job"]["id"] == ended.job_id
        assert len(open_dataset(tmp_path / "skies")) == 1
        with pytest.raises(InputError, match="repeat the run"):
            client.wait(waiting.id)
        for job in (ended, waiting):
            client.delete(job.id)
        assert client.list() == []
