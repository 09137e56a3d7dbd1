"""The protos stay in step with the specs, and the generated code with the protos."""

import inspect
import re
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool

import pitviper.v1
from pitviper.errors import InputError
from pitviper.remote.protocol.messages import METHODS, request_message, request_of
from pitviper.remote.protocol.proto_codec import values_of
from pitviper.remote.protocol.request import InputDetails, JobRequest
from pitviper.specs.analyze import AnalyzeSpec
from pitviper.specs.data import ReadOptions
from pitviper.specs.experiment import ExperimentSpec
from pitviper.specs.render import RenderSpec
from pitviper.specs.run import RunSpec
from pitviper.steps.kinds import KINDS
from protos import generate, spec_to_proto

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


def through_the_wire(spec):
    message = request_message(JobRequest(spec))
    return spec.parse(values_of(type(message).FromString(message.SerializeToString()).spec), "spec")


def test_the_messages_mirror_the_specs():
    text = generate.SPECS_FILE.read_text()
    assert spec_to_proto.specs_proto(text) == text, "a spec has changed; run `make protos`"


def test_the_python_code_is_that_of_the_protos(tmp_path):
    generate.protoc(f"--descriptor_set_out={tmp_path / 'image'}")
    files = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "image").read_bytes()).file
    assert len(files) == len(list(Path(pitviper.v1.__file__).parent.glob("*_pb2.py")))
    for file in files:
        __import__(file.name.removesuffix(".proto").replace("/", ".") + "_pb2")
        built = descriptor_pb2.FileDescriptorProto.FromString(
            descriptor_pool.Default().FindFileByName(file.name).serialized_pb
        )
        # protoc spells out the JSON names only in an image.
        first, second = (re.sub(r" *json_name: .*\n", "", str(descriptor)) for descriptor in (file, built))
        assert first == second, f"{file.name} has changed; run `make protos`"


@pytest.mark.conda
def test_buf_finds_no_fault():
    generate.lint()


def test_numbers_outlive_their_fields():
    earlier = "message Range {\n  optional double high = 1;\n  optional int64 low = 2;\n  reserved 3;\n}\n"
    body = re.search(r"^message Range \{(.*?)\}", spec_to_proto.specs_proto(earlier), re.MULTILINE | re.DOTALL)[1]
    assert re.findall(r"(\w+)(?: =)? (\d+);", body) == [
        ("low", "4"),
        ("high", "1"),
        ("reserved", "2"),
        ("reserved", "3"),
    ]


@pytest.mark.parametrize("step", KINDS)
def test_each_step_has_a_call_with_its_inputs_and_keeps_every_default(step):
    kind, fields = KINDS[step], METHODS[step].input_type.fields
    inputs = {field.name: field.is_repeated for field in fields if 5 < field.number < 20}
    assert inputs == {role: rule.many for role, rule in kind.roles.items()}
    assert {"parent", *(["input_details"] if inputs else [])} <= {field.name for field in fields}
    arguments = {"spec", "output", *kind.roles, *(["progress"] if kind.takes_progress else [])}
    inspect.signature(kind.plan).bind(**dict.fromkeys(arguments))
    spelled_out = kind.spec_type.parse(kind.spec_type().model_dump(), "test")
    assert through_the_wire(spelled_out).model_dump() == spelled_out.model_dump()
    assert through_the_wire(kind.spec_type()).model_fields_set == set()


@pytest.mark.parametrize(
    "spec",
    [
        AnalyzeSpec(sweep_px=(), features=False, seed=0),
        RenderSpec(profile={"targets": {"airframe_odds": {}}}, assets={"part_rise_k": {"motor": [1, 2]}}),
        RunSpec(experiment={"pretrain": {"steps": None}, "render": {}, "reading": {"class_map": {"a": "b"}}}),
        *(RunSpec(experiment=ExperimentSpec.from_file(path)) for path in EXAMPLES if "serve" not in path.name),
    ],
)
def test_what_is_empty_or_given_stays_so(spec):
    assert through_the_wire(spec).model_dump(exclude_unset=True) == spec.model_dump(exclude_unset=True)


def test_a_setting_of_a_later_version_is_refused_and_not_dropped():
    request = request_message(JobRequest(RenderSpec()))
    request.spec.MergeFromString(b"\xc0\x3e\x01")  # Field 1000, set to 1.
    with pytest.raises(InputError, match="upgrade the server"):
        request_of(request)


def test_a_request_is_the_same_after_the_wire_and_the_store():
    details = {"a": InputDetails(reading=ReadOptions(), frames=3), "b": InputDetails(reading={"black_hot": True})}
    inputs = {"reference": ["a"], "datasets": ["c", "b"]}
    request = JobRequest(AnalyzeSpec(seed=1), inputs, "out", input_details=details, parent="run-0")
    assert request_of(request_message(request)) == request
    assert JobRequest.from_json(request.to_json()) == request
