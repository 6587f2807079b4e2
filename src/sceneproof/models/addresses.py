"""A server's address and its key, as an owner gives them."""

import os
from urllib.parse import urlsplit

from sceneproof.basics.errors import InputError

_SHORTEST_KEY = 8
"""Local servers take stand-ins like "x", which are no secret and occur in every reply."""


def require_plain(url: str, flag: str, key_variable: str) -> None:
    """The messages do not repeat the address, which may hold a key."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound or not url.isprintable():
        raise InputError(f"{flag} must be an address like http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(f"{flag} must hold no password or query. Put the key in {key_variable}.")


def key_in(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise InputError(f"{variable} holds characters that no key has. Set it again.")
    return key or None


def without_key(text: str, key: str | None) -> str:
    return text.replace(key, "[key]") if key and len(key) >= _SHORTEST_KEY else text
