"""A receiver that takes each message as an HTTP POST."""

import asyncio
import logging
import math
import ssl

import httpx

from pitviper import __version__
from pitviper_inference.serving.delivery.addresses import Address
from pitviper_inference.serving.delivery.link import FAILED_ON_MESSAGE_S, WRONG_MESSAGE_S, NotTakenError, cause_of

_LONGEST_ASKED_PAUSE_S = 60
#: By status. The infinite ones speak of the receiver, and never of one message.
_PATIENCE_S = {
    **dict.fromkeys((400, 409, 413, 415, 422), WRONG_MESSAGE_S),
    **dict.fromkeys((401, 408, 429, 504), math.inf),
    503: 60.0,
}


class Webhook:
    def __init__(self, address: Address, timeout_s: float) -> None:
        # httpx logs each request's address, and httpcore its host.
        for name in ("httpx", "httpcore"):
            logging.getLogger(name).setLevel(logging.WARNING)
        self._url, self._timeout_s = address.url.geturl(), timeout_s
        headers = {"Content-Type": "application/json", "User-Agent": f"pitviper/{__version__}"}
        if address.token:
            headers["Authorization"] = f"Bearer {address.token}"
        self._client = httpx.AsyncClient(
            auth=None if address.user is None else httpx.BasicAuth(address.user, address.password or b""),
            headers=headers,
            # Its own limits are for each read, which a receiver that trickles never reaches.
            timeout=None,
            # A kept connection that the receiver has closed meanwhile would look like a refusal.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
            # A proxy would see the secrets.
            trust_env=False,
            verify=ssl.create_default_context(),
        )

    async def connect(self) -> None:
        """Each message makes its own connection."""

    async def send(self, payload: bytes) -> None:
        try:
            # The status says all, so a body of any size is left unread.
            async with (
                asyncio.timeout(self._timeout_s),
                self._client.stream("POST", self._url, content=payload) as answer,
            ):
                pass
        except (httpx.RemoteProtocolError, httpx.ReadError):
            raise NotTakenError("it hung up, or did not answer in HTTP", FAILED_ON_MESSAGE_S) from None
        except Exception as error:
            raise NotTakenError(cause_of(error)) from None
        if not answer.is_success:
            raise _refusal(answer)

    async def close(self) -> None:
        await self._client.aclose()


def _refusal(answer: httpx.Response) -> NotTakenError:
    status = answer.status_code
    cause = f"it answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if answer.is_redirect:
        return NotTakenError(f"{cause}, and no redirect is followed; give the final address")
    asked = answer.headers.get("Retry-After", "")
    pause_s = min(float(asked), _LONGEST_ASKED_PAUSE_S) if asked.isdecimal() else 0
    return NotTakenError(cause, _PATIENCE_S.get(status, FAILED_ON_MESSAGE_S), pause_s)
