"""`models pull` with the real hub client, against a loopback stand-in for the hub."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

COMMIT = "a" * 40
WANTED = {"model_index.json", "transformer/config.json", "transformer/diffusion_pytorch_model.safetensors"}
REPOSITORIES = {
    "org/flux": [*WANTED, "flux-single-file.safetensors", "vae/weights.bin", "pipeline.py"],
    "org/pickled": ["config.json", "pytorch_model.bin"],
}


class Hub:
    def __init__(self):
        self.requests = 0
        self.withheld = None

    def __call__(self, path, headers):
        self.requests += 1
        parts = unquote(urlsplit(path).path).removeprefix("/api/models").strip("/").split("/")
        name, action, file = "/".join(parts[:2]), parts[2:3], "/".join(parts[4:])
        if name not in REPOSITORIES:
            return 404, {"X-Error-Code": "GatedRepo" if name == "org/gated" else "RepoNotFound"}, b"{}"
        digests = {path: hashlib.sha1(path.encode()).hexdigest() for path in REPOSITORIES[name]}
        if action == ["resolve"]:
            found = (200, {"X-Repo-Commit": COMMIT, "ETag": f'"{digests[file]}"'}, file.encode())
            return (403, {}, b"") if file == self.withheld else found
        tree = [{"type": "file", "path": path, "size": len(path), "oid": oid} for path, oid in digests.items()]
        about = {"id": name, "sha": COMMIT, "siblings": [{"rfilename": path} for path in digests]}
        return 200, {}, json.dumps(tree if action == ["tree"] else about).encode()


@pytest.fixture
def hub(serve, monkeypatch, tmp_path):
    hub = Hub()
    monkeypatch.setenv("HF_ENDPOINT", serve(hub))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return hub


def files_in(folder):
    return {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*.*")
        if ".cache" not in path.relative_to(folder).parts
    }


def cached_model(name):
    program = f"from pitviper.model.hub import cached_model; print(cached_model({name!r}, lambda line: None))"
    return Path(
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.strip()
    )


def test_a_folder_appears_only_when_whole_and_holds_no_code_or_pickles(cli, hub, tmp_path):
    command, folder = ("models", "pull", "org/flux", "--out", tmp_path / "models"), tmp_path / "models" / "org--flux"
    hub.withheld = "transformer/config.json"
    assert "repeat the command" in cli(*command, code=1).stderr
    assert not folder.exists()
    hub.withheld = None
    (pulled,) = json.loads(cli(*command, "--json").stdout)["models"]
    assert pulled == {"name": "org/flux", "folder": str(folder), "bytes": sum(map(len, WANTED))}
    assert files_in(folder) == WANTED


def test_a_cached_model_is_completed_and_then_used_without_the_network(cli, hub):
    hub.withheld = "transformer/config.json"
    cli("models", "pull", "org/flux", code=1)
    hub.withheld = None
    assert files_in(cached_model("org/flux")) == WANTED
    hub.requests = 0
    assert files_in(cached_model("org/flux")) == WANTED
    assert hub.requests == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("org/absent", "check the name"),
        ("../up", "check the name"),
        ("org/gated", "HF_TOKEN"),
        ("org/pickled", "no pickles"),
    ],
)
def test_a_model_that_cannot_be_had_is_explained(cli, hub, name, message):
    assert message in cli("models", "pull", name, code=2).stderr


def test_pulling_without_a_network_says_how_to_get_the_model(cli, hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "on another machine" in cli("models", "pull", "org/flux", code=1).stderr
