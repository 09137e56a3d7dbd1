"""Runs a sender for each receiver, and tells them how the cameras are. Everything here runs on the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pitviper.specs.delivery import MQTT_SCHEMES, DeliverySpec
from pitviper_inference.serving.alarms.desk import Desk
from pitviper_inference.serving.delivery.addresses import address_of
from pitviper_inference.serving.delivery.cameras import CameraReports, Condition
from pitviper_inference.serving.delivery.link import Link
from pitviper_inference.serving.delivery.messages import Wording
from pitviper_inference.serving.delivery.mqtt import Broker
from pitviper_inference.serving.delivery.sender import Sender
from pitviper_inference.serving.delivery.webhook import Webhook
from pitviper_inference.serving.pipeline.streams import Stream

log = logging.getLogger(__name__)

_LOOK_S = 0.25
#: How long a service that stops goes on sending. The rest waits for its next start.
_LAST_MESSAGES_S = 3


class Delivery:
    def __init__(self, desk: Desk, streams: Mapping[str, Stream], is_ready: Callable[[], bool]) -> None:
        self._outbox, self._streams, self._is_ready = desk.outbox, streams, is_ready
        spec = desk.spec.delivery
        mounts = {name: camera.mount for name, camera in desk.spec.cameras.items() if camera.mount}
        wording = Wording(spec.service_name, spec.heartbeat_s, mounts, self._health)
        self._senders = [
            Sender(name, _link(spec, name), receiver.events, desk.outbox, wording)
            for name, receiver in spec.receivers.items()
        ]
        self._watch = CameraReports()
        self._is_stopping = False

    def status(self) -> list[dict[str, Any]]:
        return [sender.status() for sender in self._senders]

    async def run(self) -> None:
        """Until shortly after `stop`."""
        async with asyncio.TaskGroup() as tasks:
            sending = [tasks.create_task(sender.run()) for sender in self._senders]
            while sending and not self._is_stopping:
                conditions = {name: _condition(stream) for name, stream in self._streams.items()}
                self._tell(conditions, gone="its client has closed the stream")
                await asyncio.sleep(_LOOK_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(_LAST_MESSAGES_S):
                    while any(status["waiting"] for status in self.status()):
                        await asyncio.sleep(0.05)
            for task in sending:
                task.cancel()
        for sender in self._senders:
            if waiting := self._outbox.waiting(sender.name):
                log.warning("receiver %s: %d messages wait for the next start", sender.name, waiting)

    def stop(self) -> None:
        """After the streams have ended their alarms."""
        self._is_stopping = True
        self._tell({}, gone="the service has stopped")

    def _tell(self, conditions: Mapping[str, Condition], gone: str) -> None:
        for message in self._watch.changes(conditions, time.monotonic(), gone):
            self._outbox.post(message)

    def _health(self) -> dict[str, Any]:
        cameras = {name: self._watch.told(name) or "opening" for name in self._streams}
        return {"ready": self._is_ready(), "cameras": cameras}


def _link(spec: DeliverySpec, name: str) -> Link:
    address = address_of(name, spec.receivers[name])
    if address.url.scheme in MQTT_SCHEMES:
        return Broker(address, spec.timeout_s, spec.service_name)
    return Webhook(address, spec.timeout_s)


def _condition(stream: Stream) -> Condition:
    if stream.is_up and not stream.is_blind:
        return Condition("up")
    return Condition("blind" if stream.is_up else "down", stream.to_json()["problem"])
