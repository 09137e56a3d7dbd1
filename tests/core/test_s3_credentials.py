"""Roles and keys. A local server stands in for AWS's token service, and no name but loopback's resolves."""

import logging
import os
import socket
import threading
import traceback
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pitviper.errors import InputError, UnavailableError
from pitviper.store import open_store

SECRET = "the-pods-own-token"
GRANT = """<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
<AccessKeyId>granted</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"""
REFUSAL = f"<ErrorResponse><Error><Code>AccessDenied</Code><Message>{SECRET}</Message></Error></ErrorResponse>"


class Aws(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.asked.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.answer(*self.server.role_answer)

    def do_HEAD(self):
        self.server.asked.append(self.headers["Authorization"])
        self.answer(404, "")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def aws(monkeypatch, tmp_path):
    def only_loopback(host, *rest, resolve=socket.getaddrinfo, **options):
        if host != "127.0.0.1":
            pytest.fail(f"{host} is not the test's own server")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    (tmp_path / "token").write_text(SECRET)
    with HTTPServer(("127.0.0.1", 0), Aws) as server:
        server.asked, address = [], f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        variables = {
            "PITVIPER_S3_ENDPOINT": address,
            "PITVIPER_S3_IAM": "1",
            "AWS_ENDPOINT_URL_STS": address,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": address,
            "AWS_ROLE_ARN": "arn:aws:iam::000000000000:role/pitviper",
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token"),
            "AWS_PROFILE": "one-that-is-meant-for-another-tool",
            # Clients are kept by their settings, and a port may be drawn twice.
            "AWS_REGION": f"test-{uuid.uuid4().hex}",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_pod_signs_with_the_keys_of_its_role(aws):
    aws.role_answer = (200, GRANT)
    assert not open_store("s3://bucket", 0).exists("a")
    assert f"WebIdentityToken={SECRET}" in aws.asked[0]
    assert "Credential=granted/" in aws.asked[1]


@pytest.mark.parametrize(
    ("answer", "kind", "cause"),
    [
        ((403, REFUSAL), InputError, "trust policy"),
        ((503, REFUSAL), UnavailableError, "grants its role"),
        ((403, f"a proxy blocked {SECRET}"), UnavailableError, "grants its role"),
    ],
)
def test_a_refused_role_is_explained_without_the_token(aws, caplog, answer, kind, cause):
    aws.role_answer = answer
    with caplog.at_level(logging.INFO), pytest.raises(kind, match=cause) as failure:
        open_store("s3://bucket", 0).exists("a")
    assert SECRET not in "".join(traceback.format_exception(failure.value)) + caplog.text


def test_a_machine_without_a_role_is_told_and_may_get_one_later(aws, monkeypatch):
    aws.role_answer, store = (200, GRANT), open_store("s3://bucket", 0)
    with monkeypatch.context() as without_role:
        without_role.delenv("AWS_WEB_IDENTITY_TOKEN_FILE")
        with pytest.raises(UnavailableError, match="no role"):
            store.exists("a")
    assert not store.exists("a")


@pytest.mark.parametrize(
    ("location", "variables"),
    [
        (f"s3://key:{SECRET}@bucket/a", {}),
        ("s3://bucket", {"PITVIPER_S3_ENDPOINT": f"http://key:{SECRET}@127.0.0.1:1"}),
        ("s3://bucket", {"PITVIPER_S3_ENDPOINT": f"http://key:{SECRET}"}),
        ("s3://bucket", {"AWS_SESSION_TOKEN": f"{SECRET}\nsecond line"}),
    ],
)
def test_a_secret_in_the_wrong_place_is_not_quoted(aws, monkeypatch, location, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError) as failure:
        open_store(location, 0)
    assert SECRET not in str(failure.value)
