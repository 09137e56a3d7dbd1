"""Other people's checkpoints: fetching them, reading them, and fitting them to a network."""

import hashlib
import io
import os
import pickle
import threading
import zipfile
from argparse import Namespace
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from pitviper.errors import InputError
from pitviper.model import hub
from pitviper.model.hub import MIRROR_VARIABLE, Download, downloaded
from pitviper_trainer.families.common.init_weights import initial_network
from pitviper_trainer.families.common.safe_unpickle import read_tensors
from tests.trainer.toy import CONFIG, TOY, toy_context, toy_network


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return file.getvalue()


def as_arrays(network, protocol):
    arrays = {name: np.array(tensor.numpy(), order="F") for name, tensor in network.state_dict().items()}
    return pickle.dumps({"model": arrays, "__author__": "a test"}, protocol=protocol)


FORMATS = {
    "state": lambda network: saved(network.state_dict()),
    "module": lambda network: saved({"ema": None, "model": network, "date": np.float64(1)}),
    "average": lambda network: saved({"ema": network, "model": toy_network(80)}),
    "with settings": lambda network: saved({"model": network.state_dict(), "args": Namespace(path=os.environ.copy())}),
    "channels last": lambda network: saved(network.to(memory_format=torch.channels_last)),
    "half": lambda network: saved({"model": network.half()}),
    "safetensors": lambda network: safetensors.torch.save(network.state_dict()),
    **{f"arrays {n}": lambda network, n=n: as_arrays(network, n) for n in (2, 4, 5)},
}


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_each_format_gives_what_pytorch_would(tmp_path, write):
    network = toy_network(80)
    (tmp_path / "any name").write_bytes(write(network))
    torch.testing.assert_close(read_tensors(tmp_path / "any name"), dict(network.state_dict()), rtol=0, atol=0)


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("dump", [saved, pickle.dumps])
def test_a_checkpoint_cannot_run_code(tmp_path, dump):
    (tmp_path / "a.pt").write_bytes(dump({"hook": Touch(tmp_path / "ran"), "model": {"w": np.ones(2)}}))
    assert list(read_tensors(tmp_path / "a.pt")) == ["w"]
    assert not (tmp_path / "ran").exists()
    pickle.loads(pickle.dumps(Touch(tmp_path / "ran")))
    assert (tmp_path / "ran").exists()


def short_storage():
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved({"w": torch.ones(99)}))) as whole, zipfile.ZipFile(file, "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[:8] if "/data/" in name else whole.read(name))
    return file.getvalue()


def endless_modules():
    layer = torch.nn.Identity()
    for _ in range(40):
        layer = torch.nn.Sequential(layer, layer)
    return saved(layer)


def flipped_bit():
    data = saved({"w": torch.ones(99)})
    return data.replace(b"\0\0\x80?", b"\0\1\x80?", 1)


@pytest.mark.parametrize(
    "make",
    [
        bytes,
        lambda: b"<!DOCTYPE html>",
        lambda: b"version https://git-lfs.example/spec/v1\n",
        lambda: saved(toy_network(2))[:-200],
        lambda: saved([1, 2]),
        short_storage,
        endless_modules,
        flipped_bit,
    ],
)
def test_a_file_without_whole_tensors_is_named(tmp_path, make):
    (tmp_path / "a.pt").write_bytes(make())
    with pytest.raises(InputError, match=r"a\.pt: damaged, or not a checkpoint"):
        read_tensors(tmp_path / "a.pt")


@given(st.sampled_from(["module", "arrays 4", "safetensors"]), st.floats(0, 1, exclude_max=True))
def test_a_file_that_is_cut_short_is_always_refused(tmp_path_factory, kind, share):
    data, path = FORMATS[kind](toy_network(2)), tmp_path_factory.getbasetemp() / "cut.pt"
    path.write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError):
        read_tensors(path)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The files that a server on loopback has. It counts its requests under None."""
    files = {None: 0}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            files[None] += 1
            body = files.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"") + (body == b"cut")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(MIRROR_VARIABLE, f"http://user:secret@127.0.0.1:{server.server_port}/all/")
        monkeypatch.setenv("PITVIPER_CACHE", str(tmp_path / "cache"))
        yield files
        server.shutdown()


def test_coco_weights_are_fetched_once_and_fill_all_but_the_class_outputs(mirror, synthetic, tmp_path):
    coco, said = toy_network(80), []
    mirror["/all/toy.pt"] = saved({"model": coco})
    context = replace(toy_context(synthetic, tmp_path, from_scratch=False), say=said.append)
    for _ in range(2):
        network = initial_network(context, TOY, CONFIG)
        torch.testing.assert_close(network[0].state_dict(), coco[0].state_dict())
        assert len(network[-1].weight) == 3
    assert mirror[None] == 1
    assert said[0].startswith("downloading http://127.0.0.1:")


@pytest.mark.parametrize(
    ("body", "cause"), [(None, "HTTP 404"), (b"cut", "RemoteProtocolError"), (b"<html>Sign in", "not a checkpoint")]
)
def test_without_coco_weights_training_stops_and_says_the_ways_on(mirror, synthetic, tmp_path, body, cause):
    mirror["/all/toy.pt"] = body
    with pytest.raises(InputError, match=f"{cause}.*--weights.*--from-scratch") as caught:
        initial_network(toy_context(synthetic, tmp_path, from_scratch=False), TOY, CONFIG)
    assert "secret" not in str(caught.value)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_starting_from_scratch_fetches_nothing(mirror, synthetic, tmp_path):
    initial_network(toy_context(synthetic, tmp_path), TOY, CONFIG)
    assert mirror[None] == 0


def test_a_download_must_have_its_published_digest_and_a_bounded_size(mirror, monkeypatch):
    mirror["/all/a"] = mirror["/all/b"] = b"weights"
    with pytest.raises(InputError, match="MD5"):
        downloaded(Download("", "a", "000000"), print, "")
    assert downloaded(Download("", "a", hashlib.md5(b"weights").hexdigest()[:6]), print, "").read_bytes() == b"weights"
    monkeypatch.setattr(hub, "MAX_DOWNLOAD_BYTES", 3)
    with pytest.raises(InputError, match="over 3 bytes"):
        downloaded(Download("", "b"), print, "")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"0.weight": None}, "has no tensor 0.weight"),
        ({"0.weight": torch.ones(8, 1, 3, 3)}, r"0.weight is \[8, 1, 3, 3\] and not \[4, 1, 3, 3\]"),
        ({"0.bias": torch.full((4,), torch.nan)}, "0.bias is not finite"),
        ({"deeper.weight": torch.ones(50)}, "also has 'deeper.weight'"),
    ],
)
def test_a_checkpoint_of_another_network_is_refused(synthetic, tmp_path, changes, message):
    state = {name: tensor for name, tensor in (toy_network(80).state_dict() | changes).items() if tensor is not None}
    (tmp_path / "a.pt").write_bytes(saved(state))
    context = replace(toy_context(synthetic, tmp_path, from_scratch=False), weights=tmp_path / "a.pt")
    with pytest.raises(InputError, match=f"a.pt: not a checkpoint of yolo11 n, as it.* {message}"):
        initial_network(context, TOY, CONFIG)


def test_a_constant_that_has_no_place_is_named(synthetic, tmp_path):
    (tmp_path / "a.pt").write_bytes(saved(toy_network(80).state_dict() | {"anchors": torch.ones(0)}))
    said, context = [], toy_context(synthetic, tmp_path, from_scratch=False)
    initial_network(replace(context, weights=tmp_path / "a.pt", say=said.append), TOY, CONFIG)
    assert "such as 'anchors'" in said[-1]
