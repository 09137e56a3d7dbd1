"""`data pull` against a loopback stand-in for GitHub, which serves two of the real clips."""

import json
import subprocess
import threading
from collections import Counter
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from pitviper.errors import InputError, PitviperError
from pitviper.progress import Silent
from pitviper.steps import github, halmstad
from pitviper.steps.halmstad import COMMIT, REPOSITORY, clip_sites, pull_halmstad
from tests.data.helpers import put, read

LISTING = f"/repos/{REPOSITORY}/git/trees/{COMMIT}?recursive=1"


def git_hash(data):
    return subprocess.run(
        ["git", "hash-object", "--stdin"], input=data, capture_output=True, check=True
    ).stdout.decode()


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(github, "_RETRY_AFTER_S", (0,))
    pages, asked = {}, Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked[self.path] += 1
            page = pages.get(self.path, 404)
            self.send_response(page if isinstance(page, int) else 200)
            if page == 429 and "Retry-After" in pages:
                self.send_header("Retry-After", pages["Retry-After"])
            self.end_headers()
            self.wfile.write(b"" if isinstance(page, int) else page)

        def log_message(self, *arguments):
            pass

    def publish(files):
        tree = [{"path": path, "type": "blob", "sha": git_hash(data).strip()} for path, data in files.items()]
        pages[LISTING] = json.dumps({"tree": tree, "truncated": False}).encode()
        pages.update({f"/{REPOSITORY}/{COMMIT}/{path}": data for path, data in files.items()})

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", pages=pages, asked=asked, publish=publish)
        server.shutdown()


@pytest.mark.parametrize(
    ("bad", "cause"), [(b"altered", "does not have the hash"), (503, "HTTP 503"), (bytes(200), "over the limit")]
)
def test_bad_download_is_refused_and_the_rest_resumes(host, tmp_path, monkeypatch, bad, cause):
    monkeypatch.setattr(github, "_MAX_FILE_BYTES", 100)
    files = {"Data/a": b"first", "Data/b": b"second"}
    host.publish(files)
    host.pages[f"/{REPOSITORY}/{COMMIT}/Data/b"] = bad
    with pytest.raises(PitviperError, match=cause):
        github.fetch_files(REPOSITORY, COMMIT, list(files), tmp_path, Silent(), host.url)
    assert not (tmp_path / "b").exists()
    host.publish(files)
    github.fetch_files(REPOSITORY, COMMIT, list(files), tmp_path, Silent(), host.url)
    assert (tmp_path / "b").read_bytes() == b"second"
    assert host.asked[f"/{REPOSITORY}/{COMMIT}/Data/a"] == 1


@pytest.mark.parametrize(("asked_s", "waited_s"), [("300", 300), (None, 60), ("999999", 1800)])
def test_a_rate_limit_is_waited_out(host, tmp_path, monkeypatch, asked_s, waited_s):
    files, waits_s = {"Data/a": b"first"}, []
    host.publish(files)
    host.pages |= {f"/{REPOSITORY}/{COMMIT}/Data/a": 429} | ({"Retry-After": asked_s} if asked_s else {})

    def sleep(seconds):
        waits_s.append(seconds)
        host.publish(files)

    monkeypatch.setattr(github, "Retrying", partial(github.Retrying, sleep=sleep))
    github.fetch_files(REPOSITORY, COMMIT, list(files), tmp_path, Silent(), host.url)
    assert (waits_s, (tmp_path / "a").read_bytes()) == ([waited_s], b"first")


def test_pull_builds_the_reference_frames(host, real_data, tmp_path, monkeypatch):
    sites = {"train": {"airport": {"BIRD": "38"}}, "val": {"cloudbank": {"DRONE": "146"}}}
    monkeypatch.setattr(halmstad, "_SITES", sites)
    monkeypatch.setitem(halmstad._FRAMES_PER_CLIP, "train", halmstad._FRAMES_PER_CLIP["val"])
    clips = (real_data / "halmstad/clips").iterdir()
    host.publish({f"Data/Video_IR/{path.name}": path.read_bytes() for path in clips})
    counts = pull_halmstad(tmp_path, mirror=host.url)
    assert (counts["train"]["boxes"], counts["val"]["boxes"]) == ({"bird": 12}, {"drone": 24})

    reference = read(real_data / "halmstad/val")
    places = {sample.name: index for index, sample in enumerate(reference.samples)}
    for built in (read(tmp_path / "train"), read(tmp_path / "val")):
        for index, sample in enumerate(built.samples):
            expected = reference.samples[places[sample.name]]
            assert (sample.sequence, sample.frame, sample.site) == (expected.sequence, expected.frame, expected.site)
            np.testing.assert_allclose(sample.boxes_xyxy, expected.boxes_xyxy, atol=1e-6)
            assert np.abs(built.pixels(index).astype(int) - reference.pixels(places[sample.name])).max() <= 1
    assert "Svanström" in (tmp_path / "CREDIT.txt").read_text(encoding="utf-8")

    host.asked.clear()
    assert pull_halmstad(tmp_path, mirror=host.url) == counts
    assert not host.asked


@pytest.mark.parametrize("split", ["train", "val"])
def test_sites_are_those_of_the_reference_set(real_data, split):
    assert clip_sites(split) == {each.sequence: each.site for each in read(real_data / "halmstad" / split).samples}


def test_pull_leaves_other_folders_alone(host, tmp_path):
    put(tmp_path / "mine.txt", "")
    with pytest.raises(InputError, match="holds other files"):
        pull_halmstad(tmp_path, mirror=host.url)


def test_command_names_the_cause(cli, host, tmp_path):
    host.publish({"README.md": b""})
    result = cli("data", "pull", "halmstad", "--out", tmp_path, "--mirror", host.url, code=1)
    assert "does not list Data/Video_IR/IR_AIRPLANE_024.mp4" in result.stderr
    assert "it knows halmstad" in cli("data", "pull", "other", "--mirror", host.url, code=2).stderr
