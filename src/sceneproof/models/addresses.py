"""A server's address and its key, as an owner gives them."""

import os
import re
from functools import reduce
from urllib.parse import quote, urlsplit

from sceneproof.basics.errors import InputError

_HOLDS_KEY = re.compile(r"_(KEY|TOKEN|SECRET)$")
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
    """As it is, and as an address or JSON would spell it."""
    if key and len(key) >= _SHORTEST_KEY:
        for spelling in (key, quote(key, safe=""), quote(key), key.replace("/", "\\/")):
            text = text.replace(spelling, "[key]")
    return text


def without_any_key(text: str) -> str:
    """For what another program wrote, which had all of the environment."""
    keys = (value.strip() for name, value in os.environ.items() if _HOLDS_KEY.search(name))
    return reduce(without_key, sorted(keys, key=len, reverse=True), text)
