"""Reaching a gRPC server."""

import os
import re
from pathlib import Path

import grpc

from pitviper.errors import InputError
from pitviper.rpc.access import checked_token, is_loopback

CA_VARIABLE = "PITVIPER_TLS_CA"

_ADDRESS = re.compile(r"(?:(grpcs?)://)?(\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5})/?")
_OPTIONS = [
    ("grpc.max_receive_message_length", 64 * 2**20),
    # Pings find a connection that died in silence, which would hold a stream for ever.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 3000),
]


def open_channel(address: str, ca: str | Path | None = None) -> grpc.Channel:
    """`HOST:PORT` is plain on loopback and TLS elsewhere, so that no token travels in clear unasked.

    `grpc://HOST:PORT` is always plain, and `grpcs://HOST:PORT` always TLS. `ca` is a file of the certificates to trust.
    """
    if not (match := _ADDRESS.fullmatch(address.strip())):
        # What is no address may be one with a token in it, so it is not quoted.
        raise InputError("--server: expected HOST:PORT, grpc://HOST:PORT or grpcs://HOST:PORT, and nothing more")
    scheme, host, port = match.groups()
    ca = ca or os.environ.get(CA_VARIABLE)
    options = [*_OPTIONS, *([("grpc.enable_http_proxy", 0)] if is_loopback(host) else [])]
    if scheme == "grpc" or (scheme is None and is_loopback(host) and not ca):
        return grpc.insecure_channel(f"{host}:{port}", options)
    trusted = Path(ca).read_bytes() if ca else None
    return grpc.secure_channel(f"{host}:{port}", grpc.ssl_channel_credentials(trusted), options)


def credentials(token: str | None) -> tuple[tuple[str, str], ...]:
    """The metadata for each call."""
    token = checked_token(token, "token")
    return (("authorization", f"Bearer {token}"),) if token else ()
