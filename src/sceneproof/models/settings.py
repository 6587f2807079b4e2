"""Which model to call and how, and keeping its key out of what is shown or stored."""

import math
import os
import re
from dataclasses import dataclass
from functools import reduce
from typing import Literal
from urllib.parse import quote, urlsplit

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError

_HOLDS_KEY = re.compile(r"_(KEY|TOKEN|SECRET)$")
_SHORTEST_KEY = 8
"""Local servers take dummy keys like "x", which are no secret and occur in every reply."""
KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
}
OWN_SERVER_KEY = "SCENEPROOF_API_KEY"
REPLAY = "replay"
_FAMILIES = {"gpt-": "openai", "claude-": "anthropic", "gemini-": "gemini"}
_MOST_RETRIES = 10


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


OutputMode = Literal["prompted", "native", "tool", "text"]
"""The schema goes into the instructions, to the server's decoder, into a tool, or nowhere."""


@dataclass(frozen=True)
class ModelSettings:
    """It holds no key, so it may be printed and saved."""

    name: str
    """`openai:NAME`, `anthropic:NAME`, `gemini:NAME` or `replay:FILE`."""
    base_url: str | None = None
    output: OutputMode = "prompted"
    timeout: float = 180.0
    """Seconds for one attempt, from connecting to the last byte."""
    retries: int = 3
    reply_tokens: int = 16_000
    """The longest reply, reasoning included."""
    token_budget: int = 1_000_000
    """For all calls together, in and out."""

    def __post_init__(self) -> None:
        if not (math.isfinite(self.timeout) and self.timeout > 0):
            raise InputError(f"--timeout must be above 0 seconds, not {self.timeout:g}.")
        if not 0 <= self.retries <= _MOST_RETRIES:
            raise InputError(f"--retries must be from 0 to {_MOST_RETRIES}, not {self.retries}.")
        amounts = {"--reply-tokens": self.reply_tokens, "--token-budget": self.token_budget}
        for flag, tokens in amounts.items():
            if tokens < 1:
                raise InputError(f"{flag} must be 1 or more, not {tokens}.")
        if self.base_url is not None:
            require_plain(self.base_url, "--base-url", OWN_SERVER_KEY)
        if not self.route[1].strip():
            raise InputError(f'--model "{self.name}" names no model. Write it as PROVIDER:NAME.')

    @property
    def route(self) -> tuple[str, str]:
        """The provider, and its own name for the model."""
        provider, colon, model = self.name.partition(":")
        if colon and provider in (*KEY_VARIABLES, REPLAY):
            return provider, model
        if self.base_url is not None:
            return "openai", self.name  # Local servers have names like qwen2.5vl:7b.
        for start, family in _FAMILIES.items():
            if self.name.startswith(start):
                return family, self.name
        forms = wording.listing([f"{each}:NAME" for each in KEY_VARIABLES], joiner="or")
        raise InputError(
            f'--model "{self.name}" does not say who serves it. '
            f"Write {forms}, or give --base-url for an OpenAI-compatible server."
        )

    @property
    def key_variables(self) -> tuple[str, ...]:
        """A provider's key is not sent to a server that `base_url` names."""
        return (OWN_SERVER_KEY,) if self.base_url else KEY_VARIABLES[self.route[0]]

    def key(self) -> str | None:
        """From the environment. Only a server named by `base_url` may do without one."""
        for variable in self.key_variables:
            if key := key_in(variable):
                return key
        if self.base_url is None:
            raise InputError(f"{self.name} needs a key. Set {self.key_variables[0]}.")
        return None
