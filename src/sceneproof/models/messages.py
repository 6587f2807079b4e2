"""What goes to a model and what comes back, whoever serves it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from sceneproof.basics.errors import InputError

Ending = Literal["complete", "cut_off", "declined"]

_BYTES_PER_TOKEN = 3
_TOKENS_PER_IMAGE = 1600


class ModelError(InputError):
    """No reply could be had. The text gives cause and fix, and never holds a key."""


class OutOfTokens(ModelError):
    """The token budget does not cover the call."""


class UnreadableReply(ModelError):
    """The model replied, but not with what was asked for."""


@dataclass(frozen=True)
class Question:
    """One call. A model is given this and nothing else: there is no conversation."""

    role: str
    """What the call is for, such as `builder`. It names the call in a recording."""
    instructions: str
    """Written by Sceneproof. What users and scenes wrote belongs in `text`."""
    text: str
    images: Sequence[bytes] = ()
    """PNG or JPEG files' contents."""
    schema: Mapping[str, Any] | None = None
    """The JSON Schema of the reply, which is an object. Without it the reply is free text."""
    image_ids: Sequence[str] = ()
    """A stable name for each image. A recording then matches on these, not on the pixels."""


@dataclass(frozen=True)
class Reply:
    text: str
    """JSON in every output mode, if a schema was given and the model kept to it."""
    input_tokens: int = 0
    output_tokens: int = 0
    ending: Ending = "complete"


class Backend(Protocol):
    """A provider, a recording, or a test's script."""

    def __call__(self, question: Question, most_tokens: int, /) -> Reply: ...


def estimate_tokens(text: str, images: int = 0, schema: Mapping[str, Any] | None = None) -> int:
    """On the high side for English and JSON. Only a provider knows the true count."""
    written = text + (json.dumps(schema) if schema else "")
    return (
        -(-len(written.encode(errors="replace")) // _BYTES_PER_TOKEN) + images * _TOKENS_PER_IMAGE
    )
