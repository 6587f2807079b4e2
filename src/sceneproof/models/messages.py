"""What goes to a model and what comes back, whoever serves it."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from sceneproof.basics.errors import InputError

Ending = Literal["complete", "cut_off", "declined"]

_BYTES_PER_TOKEN = 3
_TOKENS_PER_IMAGE = 1600
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_START = re.compile(r'\{\s*["\']|\[\s*\{')
"""Not just any bracket: remarks hold positions like [0, 1, 0]."""
_MOST_FAULTS = 5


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


Backend = Callable[[Question, int], Reply]
"""A provider, a recording, or a test's script. The number is the most tokens for the reply."""


class StrictReply(BaseModel):
    """Part of a model's reply. An unknown key is an error, which the model is asked to mend."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


def estimate_tokens(text: str, images: int = 0, schema: Mapping[str, Any] | None = None) -> int:
    """On the high side for English and JSON. Only a provider knows the true count."""
    written = text + (json.dumps(schema) if schema else "")
    size = len(written.encode(errors="replace"))
    return math.ceil(size / _BYTES_PER_TOKEN) + images * _TOKENS_PER_IMAGE


Shape = TypeVar("Shape", bound=BaseModel)


def json_in(reply: Reply) -> Any:
    """The last object, or list of objects, in the reply: a draft may come before it."""
    if reply.ending == "declined":
        raise UnreadableReply("the provider declined to answer.")
    if reply.ending == "cut_off":
        raise UnreadableReply("the reply was cut off at its length limit. Send a shorter one.")
    text = reply.text if reply.text.lstrip().startswith("{") else _THINKING.sub("", reply.text)
    found, position, decoder = [], 0, json.JSONDecoder()
    while start := _START.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # Going on would find a piece of it, and take that for the whole.
            raise UnreadableReply(
                f"the reply is not valid JSON: {error.msg.removesuffix(' at')} at line "
                f"{error.lineno}, column {error.colno}. Send one JSON object, with no comments."
            ) from None
        except (ValueError, RecursionError):
            raise UnreadableReply("the reply's JSON is nested too deeply or too large.") from None
        found.append(value)
    if found:
        return found[-1]
    if text.strip() == "{}":
        return {}
    what = "holds no JSON object" if text.strip() else "is empty"
    raise UnreadableReply(f"the reply {what}. Send one JSON object.")


def read_as(shape: type[Shape], reply: Reply) -> Shape:
    try:
        return shape.model_validate(json_in(reply))
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, each['loc'])) or 'the whole'}: {each['msg']}"
            for each in error.errors()[:_MOST_FAULTS]
        )
        raise UnreadableReply(f"the reply does not fit its schema ({faults}).") from None
