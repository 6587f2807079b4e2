"""Validates a server's address and key, and keeps keys out of what is shown or stored."""

import os
import re
from functools import reduce
from urllib.parse import quote, urlsplit

from sceneproof.basics.errors import InputError

_HOLDS_KEY = re.compile(r"_(KEY|TOKEN|SECRET)$")
_SHORTEST_KEY = 8
"""Local servers take dummy keys like "x", which are no secret and occur in every reply."""


def require_plain(url: str, flag: str, key_variable: str) -> None:
    """The messages do not repeat the address, which may hold a key."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not url.isprintable():
        raise InputError(f"{flag} must be an address like http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(f"{flag} must hold no password or query. Put the key in {key_variable}.")


def key_in(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise InputError(f"{variable} holds characters that no key has. Set it again.")
    return key or None


def without_key(text: str, key: str | None) -> str:
    """Redact the key, also where it is escaped for a URL or for JSON."""
    if key and len(key) >= _SHORTEST_KEY:
        for spelling in (key, quote(key, safe=""), quote(key), key.replace("/", "\\/")):
            text = text.replace(spelling, "[key]")
    return text


def without_any_key(text: str) -> str:
    """Redact every key in the environment, from the output of a program that inherited it."""
    keys = (value.strip() for name, value in os.environ.items() if _HOLDS_KEY.search(name))
    return reduce(without_key, sorted(keys, key=len, reverse=True), text)
