"""A receiver's address, with the secrets that the environment holds for it."""

import os
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote_to_bytes

from pitviper.errors import InputError
from pitviper.rpc.access import checked_token
from pitviper.specs.delivery import DeliverySpec, ReceiverSpec


@dataclass(frozen=True, repr=False)
class Address:
    #: Without the user and the password.
    url: SplitResult
    user: bytes | None
    password: bytes | None
    token: str | None


def check_receivers(spec: DeliverySpec) -> None:
    """Refuse at once what no later attempt would mend. A receiver that is down may yet come up."""
    for name, receiver in spec.receivers.items():
        address_of(name, receiver)


def address_of(name: str, receiver: ReceiverSpec) -> Address:
    def variable(key: str) -> str:
        # Its name is not quoted, as the secret itself may have been written there.
        if not (value := os.environ.get(getattr(receiver, key), "").rstrip("\r\n")):
            raise InputError(f"receiver {name}: the variable that {key} names is not set; set it, or remove the key")
        return value

    try:
        url = receiver.split(receiver.url.get_secret_value() if receiver.url else variable("url_env"))
    except ValueError as error:
        raise InputError(f"receiver {name}: {error}") from None
    user, password = (None if part is None else unquote_to_bytes(part) for part in (url.username, url.password))
    if receiver.password_env:
        password = os.fsencode(variable("password_env"))
    token = checked_token(variable("token_env"), f"receiver {name}: token_env") if receiver.token_env else None
    return Address(url._replace(netloc=url.netloc.rpartition("@")[2]), user, password, token)
