"""The JSON in a reply, which models like to wrap in fences and remarks."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from sceneproof.models.messages import Reply, UnreadableReply

Shape = TypeVar("Shape", bound=BaseModel)

_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_START = re.compile(r'\{\s*["\']|\[\s*\{')
"""Not just any bracket: remarks hold positions like [0, 1, 0]."""
_MOST_FAULTS = 5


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
