"""Which model to call, and how."""

import math
from dataclasses import dataclass
from typing import Literal

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.models.keys import key_in, require_plain

OutputMode = Literal["prompted", "native", "tool", "text"]
"""The schema goes into the instructions, to the server's decoder, into a tool, or nowhere."""

KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
}
OWN_SERVER_KEY = "SCENEPROOF_API_KEY"
REPLAY = "replay"
_FAMILIES = {"gpt-": "openai", "claude-": "anthropic", "gemini-": "gemini"}
_MOST_RETRIES = 10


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
