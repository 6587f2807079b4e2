"""From the text that an agent sends to actions. Nothing in it is evaluated."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ValidationError

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError, quoted
from sceneproof.builder.session import look
from sceneproof.builder.verbs.base import Action
from sceneproof.builder.verbs.control import (
    Allow,
    Finish,
    FocusOn,
    MoveCamera,
    RotateCamera,
    Undo,
    ViewScene,
)
from sceneproof.builder.verbs.editing import Edit, GenerateFloorTexture
from sceneproof.builder.verbs.objects import (
    Create,
    Delete,
    Duplicate,
    Place,
    Rotate,
    Scale,
    Translate,
)
from sceneproof.builder.verbs.placing.adjusting import Face, Slide
from sceneproof.builder.verbs.placing.against import Beside, Lean, Mount
from sceneproof.builder.verbs.placing.resting import Arrange, PutOn
from sceneproof.builder.verbs.placing.room import Room

MOST_CHARACTERS = 1_000_000
MOST_ACTIONS = 500
_FORM = '{"seen": "CODE", "actions": [{"type": "VERB", "args": {…}}]}'
_FENCED = re.compile(r"```(?:json)?\s*\n(.*?)```", re.DOTALL | re.IGNORECASE)
_KEPT_OF_JUNK = 20_000

Verbs = Sequence[type[Action]]
_Verb = TypeVar("_Verb", bound=Action)

_VERBS: Verbs = (
    Create, Duplicate, Delete, Edit,
    PutOn, Face, Beside, Slide, Arrange, Mount, Lean, Room,
    Place, Translate, Rotate, Scale,
    ViewScene, FocusOn, RotateCamera, MoveCamera,
    GenerateFloorTexture, Allow, Undo, Finish,
)  # fmt: skip


def verbs(without: Collection[str] = (), more: Verbs = ()) -> dict[str, type[Action]]:
    """By name, in the guide's order."""
    offered = (verb for verb in (*_VERBS, *more) if not (verb.computed and "computed" in without))
    return {verb.__name__: verb for verb in offered}


@dataclass
class Batch:
    text: str
    """As it is kept: without its look code."""
    seen: str | None = None
    actions: dict[int, Action] = field(default_factory=dict)
    """Those that could be read, by their place in the batch, from 1."""
    faults: list[str] = field(default_factory=list)
    readable: bool = False
    """Whether it is a list of actions at all."""

    def holding(self, verb: type[_Verb]) -> list[_Verb]:
        return [action for action in self.actions.values() if isinstance(action, verb)]

    def blame(self, number: int, verb: str, error: Exception) -> None:
        self.faults.append(f"Action {number} ({verb}): {error}")


def read_batch(text: str, without: Collection[str] = (), more: Verbs = ()) -> Batch:
    """Whatever is wrong with it goes into its `faults`. `more` are an extension's verbs."""
    try:
        data = _decoded(text)
        seen, listed = _envelope(data)
    except ActionError as error:
        kept = look.blanked(text[:_KEPT_OF_JUNK]).encode(errors="replace").decode()
        return Batch(kept, faults=[f"The batch {error} Its form is {_FORM}."])
    batch = Batch(json.dumps({"actions": listed}), seen, readable=True)
    for number, written in enumerate(listed, 1):
        verb = "?"
        try:
            kind = _verb_of(written, without, more)
            verb = kind.__name__
            batch.actions[number] = _action(kind, written)
        except ActionError as error:
            batch.blame(number, verb, error)
    return batch


def _decoded(text: str) -> Any:
    if len(text) > MOST_CHARACTERS:
        raise ActionError(f"is longer than {MOST_CHARACTERS:,} characters.")
    text = text.removeprefix("\ufeff").strip()
    if not text:
        raise ActionError("is empty.")
    if text[0] not in "[{" and (fenced := _FENCED.findall(text)):
        text = fenced[-1]
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(data, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ActionError(f"is not JSON: {error.msg.removesuffix(' at')} at {place}.") from None
    except UnicodeEncodeError:
        raise ActionError("holds half of a Unicode character.") from None
    except (ValueError, RecursionError):
        raise ActionError("is nested too deeply, or holds too long a number.") from None
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ActionError(f"gives {quoted(key)} twice in one object. Keep one.")
        found[key] = value
    return found


def _envelope(data: Any) -> tuple[str | None, list[Any]]:
    seen = None
    if isinstance(data, dict):
        data = {key.lower(): value for key, value in data.items()}
        seen = data.pop("seen", None)
        data = [data] if "type" in data and "actions" not in data else data.get("actions")
    if not isinstance(data, list):
        raise ActionError("has no list of `actions`.")
    if not 0 < len(data) <= MOST_ACTIONS:
        raise ActionError(f"holds {len(data):,} actions, and takes 1 to {MOST_ACTIONS}.")
    return (None if seen is None else str(seen).strip()), data


def _verb_of(written: Any, without: Collection[str], more: Verbs) -> type[Action]:
    given = _lower_keys(written).get("type") if isinstance(written, dict) else None
    if not isinstance(given, str):
        raise ActionError('an action is an object with a `type`, like {"type": "Finish"}.')
    offered, known = verbs(without, more), {it.__name__.lower(): it for it in (*_VERBS, *more)}
    if (verb := known.get(re.sub(r"[ _-]", "", given).lower())) is None:
        hint = wording.suggestion(given[:60], offered)
        raise ActionError(f"no verb is named {quoted(given)}. {hint}")
    if verb.__name__ not in offered:
        raise ActionError(f"this world has no {verb.__name__}. Use {', '.join(offered)}.")
    return verb


def _action(verb: type[Action], written: dict[str, Any]) -> Action:
    beside = _lower_keys(written)
    del beside["type"]
    given, keys = beside.pop("args", None), parameters(verb)
    if isinstance(given, list):
        if len(given) > len(keys):
            raise ActionError(f"it has {len(given)} values. {_usage(verb)}")
        given = dict(zip(keys, given, strict=False))
    elif isinstance(given, dict):
        given = _lower_keys(given)
    elif given is not None:
        raise ActionError(f"`args` must be an object or a list. {_usage(verb)}")
    if twice := sorted(beside.keys() & (given or {}).keys()):
        raise ActionError(f"{quoted(twice[0])} is both in `args` and beside it. Keep one.")
    values = {key: value for key, value in (beside | (given or {})).items() if value is not None}
    try:
        return verb.model_validate(values)
    except ValidationError as error:
        faults = dict.fromkeys(_explained(each, keys) for each in error.errors()[:4])
        raise ActionError(f"{' '.join(faults)} {_usage(verb)}") from None


def _lower_keys(written: dict[str, Any]) -> dict[str, Any]:
    return _without_repeats([(key.lower(), value) for key, value in written.items()])


def parameters(verb: type[Action]) -> list[str]:
    return [each.alias or name for name, each in verb.model_fields.items()]


def _usage(verb: type[Action]) -> str:
    return f"It is {verb.__name__}({', '.join(parameters(verb))})."


def _explained(error: Mapping[str, Any], keys: list[str]) -> str:
    place = error["loc"]
    key = f"`{str(place[0])[:60]}`" if place else "it"
    if error["type"] == "extra_forbidden":
        near = wording.closest(str(place[-1])[:60], keys) if len(place) == 1 else []
        hint = f'; did you mean "{near[0]}"?' if near else "."
        return f"there is no parameter {quoted(place[-1])}{hint}"
    if error["type"] == "missing":
        if isinstance(place[-1], int):
            return f"{key} has too few values."
        return f"`{place[-1]}` is missing."
    message = error["msg"].removeprefix("Value error, ")
    message = re.sub(r"^\w+ should", "must", message).replace("valid tuple", "list")
    return f"{key} {message.removesuffix(' after validation').rstrip('.')}."
