"""Who may call a server. These need no gRPC, so HTTP servers use them too."""

import hmac
import ipaddress
import os

from pitviper.errors import InputError

SERVER_VARIABLE = "PITVIPER_SERVER"
DEFAULT_SERVER = "127.0.0.1:50051"
TOKEN_VARIABLE = "PITVIPER_TOKEN"
NO_TOKEN = f"the token is missing or wrong; set {TOKEN_VARIABLE}, or send the header `authorization: Bearer TOKEN`"


def token_from_environment() -> str | None:
    return checked_token(os.environ.get(TOKEN_VARIABLE), TOKEN_VARIABLE)


def checked_token(token: str | None, source: str) -> str | None:
    """gRPC and HTTP libraries refuse a header that they cannot send with an error that quotes it."""
    # A token that was saved with `echo` ends in a newline.
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{source}: a header holds only printable ASCII; make one with `openssl rand -hex 24`")
    return token or None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def require_token(host: str, token: str | None) -> None:
    if not token and not is_loopback(host):
        raise InputError(
            f"--host: other machines can reach {host or 'every address'}, so it needs a token; "
            f"set {TOKEN_VARIABLE}, such as to the output of `openssl rand -hex 24`"
        )


def require_tls(host: str, has_tls: bool, allow_plaintext: bool) -> None:
    if not (is_loopback(host) or has_tls or allow_plaintext):
        raise InputError(
            f"--host: without TLS, clients of {host or 'every address'} would send the token in clear; give --tls-cert "
            "and --tls-key, or --allow-plaintext if a proxy or the network protects it"
        )


def token_matches(header: str | None, token: str | None) -> bool:
    """Whether an `authorization` header opens a server with this token. One without a token is open."""
    scheme, _, given = (header or "").partition(" ")
    return not token or (
        scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(errors="replace"), token.encode())
    )


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host and not host.startswith("[") else f"{host}:{port}"
