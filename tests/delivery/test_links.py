"""The two kinds of link, against a real HTTP server and mosquitto."""

import asyncio
import base64
import logging
import math
import resource
import signal
import socket
import subprocess
import traceback
from contextlib import ExitStack, asynccontextmanager
from urllib.parse import quote

import pytest
import uvloop

from pitviper.specs.delivery import ReceiverSpec
from pitviper_inference.serving.delivery import mqtt
from pitviper_inference.serving.delivery.addresses import address_of
from pitviper_inference.serving.delivery.link import NotTakenError
from pitviper_inference.serving.delivery.mqtt import Broker
from pitviper_inference.serving.delivery.webhook import Webhook
from tests.delivery.receivers import SECRET, Mosquitto, WebhookReceiver
from tests.programs import free_port, wait_for


@pytest.fixture(autouse=True)
def no_secret_in_the_log(caplog):
    caplog.set_level(logging.DEBUG)
    yield
    assert "Plugh" not in "".join(record.getMessage() for record in caplog.get_records("call"))


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@asynccontextmanager
async def link_to(url=None, timeout_s=60, **settings):
    address = address_of("a", ReceiverSpec(url=url, **settings))
    is_webhook = address.url.scheme.startswith("http")
    link = Webhook(address, timeout_s) if is_webhook else Broker(address, timeout_s, "tower")
    try:
        yield link
    finally:
        await link.close()


def send(url=None, **settings):
    async def once():
        async with link_to(url, **settings) as link:
            await link.send(b'{"n": 1}')

    uvloop.run(once())


def failure(url, **settings):
    with pytest.raises(NotTakenError) as caught:
        send(url, **settings)
    assert "Plugh" not in "".join(traceback.format_exception(caught.value))
    return caught.value


def test_a_webhook_gets_its_secrets_from_the_address_or_the_environment_and_no_proxy_does(monkeypatch):
    with WebhookReceiver() as hook, WebhookReceiver() as proxy:
        for name, value in {"URL": f"{hook.url}\r\n", "WORD": f"{SECRET}\n", "HTTP_PROXY": proxy.url}.items():
            monkeypatch.setenv(name, value)
        send(hook.url.replace("//", f"//me:{quote(SECRET, safe='')}@"))
        send(hook.url.replace("//", "//me@"), password_env="WORD")
        send(url_env="URL", token_env="WORD")
    basic = f"Basic {base64.b64encode(f'me:{SECRET}'.encode()).decode()}"
    assert [headers["Authorization"] for _, headers in hook.requests] == [basic, basic, f"Bearer {SECRET}"]
    assert {(path, headers["Content-Type"]) for path, headers in hook.requests} == {
        ("/hook/Plugh?key=Plugh", "application/json")
    }
    assert (hook.messages, proxy.requests) == ([{"n": 1}] * 3, [])


@pytest.mark.parametrize(
    ("answer", "said", "patience_s", "pause_s"),
    [
        (400, "400 Bad Request", 1, 0),
        (500, "500 Internal Server Error", 10, 0),
        (None, "hung up", 10, 0),
        (401, "401 Unauthorized", math.inf, 0),
        ((429, {"Retry-After": "7"}), "429", math.inf, 7),
        ((503, {"Retry-After": "9" * 400}), "503", 60, 60),
        ((503, {"Retry-After": "soon"}), "503", 60, 0),
        ((307, {"Location": "/Plugh"}), "no redirect is followed", math.inf, 0),
    ],
)
def test_a_webhook_that_does_not_take_a_message(answer, said, patience_s, pause_s):
    with WebhookReceiver(lambda message: answer) as hook:
        error = failure(hook.url)
    assert said in str(error)
    assert (error.patience_s, error.pause_s, len(hook.requests)) == (patience_s, pause_s, 1)


@pytest.mark.parametrize("scheme", ["http", "https", "mqtt", "mqtts"])
def test_a_receiver_that_is_down_or_silent_refuses_no_message(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port, said in (
            (free_port(), "connection refused"),
            (silent.getsockname()[1], "it does not answer in time"),
        ):
            error = failure(f"{scheme}://me:Plugh@127.0.0.1:{port}/Plugh", timeout_s=0.5 if "time" in said else 60)
            assert (str(error), error.is_refusal) == (said, False)


def test_a_broker_says_why_it_does_not_take_a_message(broker):
    denied, unknown = failure(broker.url.replace("/field", "/hangar")), failure(broker.url.replace("Plugh", "Plugh2"))
    assert (str(denied), denied.is_refusal) == ("it refused the message (Not authorized)", True)
    assert (str(unknown), unknown.is_refusal) == ("it refused the connection (Not authorized)", False)


def test_a_brokers_certificate_must_be_trusted(tmp_path, monkeypatch):
    files = tmp_path / "tls.crt", tmp_path / "tls.key"
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-out", files[0], "-keyout", files[1]]
    names = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *names], check=True, capture_output=True)
    with Mosquitto(tmp_path, files) as broker:
        for url in (broker.url, broker.url.replace("mqtts:", "https:")):
            assert "certificate is not trusted" in str(failure(url))
        assert "scheme and port" in str(failure(broker.url.replace("mqtts:", "mqtt:")))
        monkeypatch.setenv("SSL_CERT_FILE", str(files[0]))
        send(broker.url)


def test_a_broker_is_reached_by_a_service_with_over_a_thousand_open_files(broker):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with broker.subscriber("many-files") as topics, ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2048), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1024):
            stack.enter_context(socket.socket())
        send(broker.url)
        wait_for(lambda: topics["field/events"] == [{"n": 1}], "the message")


def test_a_broker_without_version_5_is_spoken_to_in_3_1_1(broker):
    """A stand-in answers version 5 as such a broker must, and hands any other connection to mosquitto."""

    async def copy(reader, writer):
        while data := await reader.read(4096):
            writer.write(data)
        writer.close()

    async def old_broker(reader, writer):
        hello = await reader.readuntil(b"MQTT") + await reader.readexactly(1)
        versions.append(hello[-1])
        if hello[-1] == 5:
            writer.write(b"\x20\x02\x00\x01")
            await reader.read()
            writer.close()
            return
        answers, questions = await asyncio.open_connection("127.0.0.1", broker.port)
        questions.write(hello)
        await asyncio.gather(copy(reader, questions), copy(answers, writer))

    async def run():
        stand_in = await asyncio.start_server(old_broker, "127.0.0.1", port := free_port())
        async with stand_in, link_to(broker.url.replace(f":{broker.port}", f":{port}")) as link:
            await link.send(b'{"n": 2}')

    versions = []
    with broker.subscriber("old") as topics:
        uvloop.run(run())
        wait_for(lambda: topics["field/events"] == [{"n": 2}], "the message")
    assert versions == [5, 4]


def test_a_late_will_of_the_last_run_does_not_leave_the_service_offline(broker, monkeypatch):
    async def run():
        async with link_to(url) as link:
            async with link_to(url) as last_run:
                await last_run.connect()
                await link.connect()
            for _ in range(3):
                await link.connect()

    monkeypatch.setattr(mqtt, "_LATE_WILL_S", 0)
    url, expected = f"{broker.url}/late", ["online", "online", "offline", "online", "offline"]
    with broker.subscriber("late") as topics:
        uvloop.run(run())
        wait_for(lambda: len(topics.get("field/late/status/tower", ())) >= len(expected), "the statuses")
    assert [status["event"] for status in topics["field/late/status/tower"]] == expected


def test_a_message_counts_as_sent_only_once_the_broker_has_confirmed_it(broker):
    async def run():
        async with link_to(broker.url, timeout_s=1) as link:
            await link.connect()
            broker.process.send_signal(signal.SIGSTOP)
            try:
                with pytest.raises(NotTakenError, match="does not answer in time"):
                    await link.send(b"{}")
            finally:
                broker.process.send_signal(signal.SIGCONT)
            await link.send(b"{}")

    uvloop.run(run())
