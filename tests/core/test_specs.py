import importlib
import pkgutil
import types
import typing
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
from pydantic import Field

import pitviper.specs
from pitviper.errors import InputError
from pitviper.specs.base import MAX_YAML_BYTES, Range, Spec, between
from pitviper.specs.profile import Profile
from pitviper.specs.render import RenderSpec


class Lens(Spec):
    focal_mm: Range = between(10, 50)
    blur_px: float = 1.0


class Camera(Spec):
    count: int = Field(1, ge=1)
    lens: Lens = Lens()


def load(tmp_path, data):
    (tmp_path / "camera.yaml").write_bytes(data)
    return Camera.from_yaml(tmp_path / "camera.yaml")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", Camera()),
        (b"# nothing\n", Camera()),
        (b"\xef\xbb\xbfcount: 2\r\n", Camera(count=2)),
        ("count: 2".encode("utf-16"), Camera(count=2)),
        (b"lens: {blur_px: 1e-3}", Camera(lens=Lens(blur_px=0.001))),
        (b"lens: {focal_mm: 20}", Camera(lens=Lens(focal_mm=between(20, 20)))),
        (b"lens: {focal_mm: [20, 30]}", Camera(lens=Lens(focal_mm=between(20, 30)))),
        (b"lens: {focal_mm: {high: 30}}", Camera(lens=Lens(focal_mm=between(10, 30)))),
    ],
)
def test_yaml_as_people_save_it(tmp_path, data, expected):
    assert load(tmp_path, data) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"cuont: 2", "cuont: unknown key"),
        (b"lens: {blur: 2}", "lens.blur: unknown key"),
        (b"count: 0", "count: .* 1 .got 0"),
        (b"count: many", "count: .*integer"),
        (b"lens: {blur_px: .nan}", "lens.blur_px: .*finite"),
        (b"lens: {focal_mm: [30, 20]}", "lens.focal_mm: low .* swap"),
        (b"count: 1\ncount: 2", "line 2: .*count is set twice"),
        (b"count: 1\n\tlens: 2", "line 2: not valid YAML"),
        (b"count: 2027-13-45", "not valid YAML"),
        (b"count: caf\xe9", "UTF-8"),
        (b"count: !!python/name:os.getcwd", "not valid YAML"),
        (b"- count", "found a list"),
        pytest.param(b"[" * 2000, "not valid YAML", id="deep"),
        pytest.param(b"#" * (MAX_YAML_BYTES + 1), "too large", id="large"),
    ],
)
def test_bad_yaml_gets_one_line_with_the_file_and_the_cause(tmp_path, data, message):
    with pytest.raises(InputError, match=rf"camera\.yaml.*{message}") as raised:
        load(tmp_path, data)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("odds", [{"phantom": 2}, {}])
def test_a_mapping_in_a_file_replaces_the_default_one(tmp_path, odds):
    (tmp_path / "profile.yaml").write_text(f"targets: {{airframe_odds: {odds}}}")
    assert Profile.from_yaml(tmp_path / "profile.yaml").targets.airframe_odds == odds


def test_defaults_that_follow_from_a_setting_hold_in_a_file_too(tmp_path):
    (tmp_path / "render.yaml").write_text("recipe: paper")
    assert RenderSpec.from_yaml(tmp_path / "render.yaml").size_wh == (512, 512)


def test_flags_change_only_what_was_given():
    assert Camera(count=3).with_flags(count=None, lens={"blur_px": 0}) == Camera(count=3, lens=Lens(blur_px=0))
    with pytest.raises(InputError, match="count"):
        Camera.from_flags(count=0)


def is_single(annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return is_single(arguments[0])
    if origin is Literal:
        return all(isinstance(argument, str) for argument in arguments)
    is_spec = origin is None and isinstance(annotation, type) and issubclass(annotation, Spec)
    return is_spec or annotation in (bool, int, float, str, bytes)


def fits_protobuf(annotation):
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        # Only a single value can be absent: protobuf cannot tell an absent list from an empty one.
        return len(arguments) == 2 and arguments[1] is type(None) and is_single(arguments[0])
    if origin is tuple:
        return arguments[1:] == (...,) and is_single(arguments[0])
    if origin is dict:
        return is_single(arguments[0]) and arguments[0] not in (float, bytes) and is_single(arguments[1])
    return is_single(annotation)


@pytest.mark.parametrize(
    "annotation",
    [Any, Path, int | str, tuple[int, int], tuple[tuple[int, ...], ...], tuple[int, ...] | None, Literal[8]],
)
def test_the_protobuf_check_can_fail(annotation):
    assert not fits_protobuf(annotation)


def test_every_spec_can_be_a_protobuf_message():
    specs = {
        value
        for module in pkgutil.iter_modules(pitviper.specs.__path__, "pitviper.specs.")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, type(Spec)) and issubclass(value, Spec)
    }
    # The live server's own settings file never travels in a request.
    specs = {spec for spec in specs if spec.__module__ not in ("pitviper.specs.serve", "pitviper.specs.delivery")}
    assert len(specs) > 10
    fields = {f"{spec.__name__}.{name}": field for spec in specs for name, field in spec.model_fields.items()}
    assert {name: field.annotation for name, field in fields.items() if not fits_protobuf(field.annotation)} == {}


@pytest.mark.parametrize(
    "line",
    ["count: *Xyzzy", "count: !Xyzzy", "count: !Xyzzy!a b", "count: !!int Xyzzy", f"count: rtsp://a:Xyzzy{'y' * 60}@b"],
)
def test_an_error_quotes_no_password(tmp_path, line):
    with pytest.raises(InputError, match=r"camera\.yaml") as raised:
        load(tmp_path, line.encode())
    assert "Xyzzy" not in str(raised.value)
