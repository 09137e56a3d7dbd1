"""A receiver that is an MQTT broker.

The event loop drives paho. Its own thread uses select(), which fails once a service has a thousand open connections.
"""

import asyncio
import json
import logging
import math
import secrets
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from pitviper.specs.delivery import topic_of
from pitviper_inference.serving.delivery.addresses import Address
from pitviper_inference.serving.delivery.link import FAILED_ON_MESSAGE_S, NotTakenError, cause_of

log = logging.getLogger(__name__)

#: The broker publishes the will after one and a half times this without a word from the service.
_KEEPALIVE_S = 10
#: So the will of the service's last run may follow this run's `online`, which is said once more after this long.
_LATE_WILL_S = 2 * _KEEPALIVE_S
_FAREWELL_S = 1
_AT_LEAST_ONCE = 1


class Broker:
    def __init__(self, address: Address, timeout_s: float, service_name: str) -> None:
        self._address, self._timeout_s = address, timeout_s
        self._service_name = service_name
        # Under the same id a new connection ends the old one, whose will then cannot come late. Two services must never
        # share one, and every broker takes 23 characters.
        self._client_id = f"pitviper{secrets.token_hex(7)}"
        self._repeat_due_s: float | None = None
        topic = topic_of(address.url)
        self._events_topic, self._status_topic = f"{topic}/events", f"{topic}/status/{service_name}"
        self._tls = ssl.create_default_context() if address.url.scheme == "mqtts" else None
        # Before version 5, a broker confirms even a message that it throws away.
        self._version = MQTTProtocolVersion.MQTTv5
        # The default pool also decodes frames, which must not wait for a broker.
        self._dialler = ThreadPoolExecutor(1, "mqtt")
        self._session: _Session | None = None

    async def connect(self) -> None:
        if not (self._session and self._session.is_open):
            await self._open()
            await self._say_online()
            self._repeat_due_s = self._repeat_due_s or time.monotonic() + _LATE_WILL_S
        elif self._repeat_due_s and time.monotonic() >= self._repeat_due_s:
            await self._say_online()
            self._repeat_due_s = math.inf

    async def send(self, payload: bytes) -> None:
        await self.connect()
        assert self._session
        if (reason := await self._session.publish(self._events_topic, payload)).is_failure:
            raise NotTakenError(f"it refused the message ({reason})", FAILED_ON_MESSAGE_S)

    async def close(self) -> None:
        if session := self._session:
            with suppress(NotTakenError, TimeoutError):
                async with asyncio.timeout(_FAREWELL_S):
                    await session.publish(self._status_topic, self._status("offline"), retain=True)
                session.client.disconnect()
            session.drop()
        self._dialler.shutdown(wait=False, cancel_futures=True)

    async def _open(self) -> None:
        self._session = session = _Session(self._client(), self._timeout_s)
        url = self._address.url
        reason = await session.open(url.hostname or "", url.port or (8883 if self._tls else 1883), self._dialler)
        if reason.is_failure:
            session.drop()
            if reason == "Unsupported protocol version" and self._version == MQTTProtocolVersion.MQTTv5:
                self._version = MQTTProtocolVersion.MQTTv311
                return await self._open()
            raise NotTakenError(f"it refused the connection ({reason})")

    async def _say_online(self) -> None:
        assert self._session
        if (reason := await self._session.publish(self._status_topic, self._status("online"), retain=True)).is_failure:
            log.warning("a broker refuses the status topic (%s), so it will not tell when this service ends", reason)

    def _client(self) -> Client:
        client = Client(
            CallbackAPIVersion.VERSION2, self._client_id, protocol=self._version, reconnect_on_failure=False
        )
        client.connect_timeout = self._timeout_s
        client.will_set(self._status_topic, self._status("offline"), _AT_LEAST_ONCE, retain=True)
        if self._address.user is not None:
            # paho takes bytes too, and a password need not be UTF-8.
            client.username_pw_set(self._address.user.decode(errors="replace"), self._address.password)  # type: ignore[arg-type]
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def _status(self, event: str) -> bytes:
        return json.dumps({"event": event, "source": self._service_name}).encode()


class _Session:
    """One connection, with one question open at a time. Any doubt ends it, so that paho never sends by itself."""

    def __init__(self, client: Client, timeout_s: float) -> None:
        self.client, self._timeout_s = client, timeout_s
        self._loop = asyncio.get_running_loop()
        self._socket: Any = None
        self._answer: asyncio.Future[ReasonCode | None] = self._loop.create_future()

    @property
    def is_open(self) -> bool:
        return self._socket is not None

    async def open(self, host: str, port: int, dialler: ThreadPoolExecutor) -> ReasonCode:
        client = self.client
        try:
            await self._loop.run_in_executor(dialler, client.connect, host, port, _KEEPALIVE_S)
        except Exception as error:
            raise NotTakenError(cause_of(error)) from None
        client.on_connect = client.on_publish = lambda _client, _data, _about, reason, _properties: self._settle(reason)
        client.on_socket_close = lambda *_: self.drop()
        if connection := client.socket():
            self._socket = connection
            self._loop.add_reader(connection.fileno(), self._read)
            self._tick()
        return await self._answered(NotTakenError("it hung up; check the address's scheme and port"))

    async def publish(self, topic: str, payload: bytes, retain: bool = False) -> ReasonCode:
        self._answer = self._loop.create_future()
        if self.is_open:
            self.client.publish(topic, payload, _AT_LEAST_ONCE, retain)
        return await self._answered(NotTakenError("it hung up", FAILED_ON_MESSAGE_S))

    def drop(self) -> None:
        if connection := self._socket:
            self._socket = None
            self._loop.remove_reader(connection.fileno())
            connection.close()
        self._settle(None)

    async def _answered(self, hang_up: NotTakenError) -> ReasonCode:
        reason = None
        try:
            async with asyncio.timeout(self._timeout_s):
                reason = await self._answer if self.is_open else None
        except TimeoutError as error:
            raise NotTakenError(cause_of(error)) from None
        finally:
            if reason is None:
                self.drop()
        if reason is None:
            raise hang_up
        return reason

    def _settle(self, reason: ReasonCode | None) -> None:
        if not self._answer.done():
            self._answer.set_result(reason)

    def _read(self) -> None:
        try:
            self.client.loop_read()
            # What TLS has already decrypted does not wake the loop.
            while isinstance(self._socket, ssl.SSLSocket) and self._socket.pending():
                self.client.loop_read()
        except Exception:
            # It is no broker, or a faulty one.
            self.drop()

    def _tick(self) -> None:
        if self.is_open:
            self.client.loop_write()
            self.client.loop_misc()
            self._loop.call_later(1, self._tick)
