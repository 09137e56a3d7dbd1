"""The systemd unit and the compose file, each read by its own tool. Neither systemd nor a Docker engine runs here."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pitviper.cli import app
from pitviper.rpc.access import require_tls, require_token
from pitviper_inference.serving import server
from tests.programs import program

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "deploy/pc"
UNIT = (FOLDER / "pitviper.service").read_text()


def setting(key):
    return re.search(rf"(?m)^{key}=(.*)", UNIT)[1]


def complaints(unit, folder):
    """systemd only warns of a key or a value that it cannot read, so any word counts."""
    (path := folder / "pitviper.service").write_text(
        unit.replace("/opt/pitviper/bin", str(Path(sys.executable).parent))
    )
    result = subprocess.run([program("systemd-analyze"), "verify", path], capture_output=True, text=True)
    return [line for line in result.stderr.splitlines() if "pitviper" in line] or result.returncode


def served_by(command, environment, monkeypatch):
    """The settings and the token that this command line would start the service with."""
    started = []
    monkeypatch.setattr(server, "serve", lambda spec, token, *_: started.append((spec, token)))
    arguments = [word.replace("/etc/pitviper", str(FOLDER)) for word in command[1:]]
    result = CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return started[0]


def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    assert not complaints(UNIT, tmp_path)
    assert complaints(UNIT.replace("Restart=always", "Restart=ever"), tmp_path)


def test_the_unit_starts_the_service_in_the_folder_that_it_may_write(monkeypatch):
    environment = dict(pair.split("=") for pair in shlex.split(setting("Environment")))
    spec, _ = served_by(shlex.split(setting("ExecStart")), environment, monkeypatch)
    assert (spec.host, list(spec.cameras)) == ("127.0.0.1", ["north"])
    assert spec.state == f"/var/lib/{setting('StateDirectory')}"


@pytest.mark.conda
def test_compose_starts_the_service_on_a_volume_with_its_secrets_as_they_were_typed(tmp_path, monkeypatch):
    shutil.copy(FOLDER / "serve.yaml", tmp_path)
    secrets = (FOLDER / "secrets.env").read_text().replace("# PITVIPER_", "PITVIPER_")
    (tmp_path / "secrets.env").write_text(secrets.replace("''", r"'a$b #c\n'"))
    command = [program("docker-compose", "compose"), "--file", FOLDER / "compose.yaml", "config", "--format", "json"]
    result = subprocess.run(command, env={"PITVIPER_ETC": str(tmp_path)}, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    service = json.loads(result.stdout.replace("$$", "$"))["services"]["pitviper"]
    assert Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()

    spec, token = served_by(service["command"], service["environment"], monkeypatch)
    require_token(spec.host, token)
    require_tls(spec.host, False, spec.allow_plaintext)
    assert token == r"a$b #c\n"
    assert list(spec.delivery.receivers) == ["webhook", "mqtt"]
    published = {(port["host_ip"], port["target"]) for port in service["ports"]}
    assert published == {("127.0.0.1", spec.http_port), ("127.0.0.1", spec.grpc_port)}
    assert [
        Path(spec.state).is_relative_to(mount["target"]) for mount in service["volumes"] if mount["type"] == "volume"
    ] == [True]
