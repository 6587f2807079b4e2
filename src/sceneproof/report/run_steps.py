"""A run's steps in words, the same on the page and in the terminal."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

from sceneproof.basics import wording
from sceneproof.builder.session import look
from sceneproof.builder.session.observation import StepObservation, StepRecord
from sceneproof.storyboard.board import DirectorCommand

_MOST_LINES = 200


@dataclass(frozen=True)
class ActionSummary:
    verb: str
    arguments: str
    parts: list[str]


@dataclass(frozen=True)
class StepSummary:
    seen: StepObservation
    instructions: list[str]
    actions: list[ActionSummary]
    unread: list[str]
    """The lines of what was sent, where that is no list of actions."""
    order: str = ""

    @classmethod
    def of(cls, record: StepRecord) -> "StepSummary":
        sent = look.blanked(record.batch or "")
        actions = _actions(sent)
        unread = [] if actions else sent.splitlines()[:_MOST_LINES]
        if record.order:
            order = DirectorCommand.model_validate(record.order)
            said = [*record.instructions, *filter(None, [order.direction])]
            return cls(record.observation, said, [], [], order.summary)
        return cls(record.observation, record.instructions, actions, unread)

    @property
    def summary(self) -> str:
        """`Create ×2, Duplicate`."""
        if self.seen.step == 0:
            return "the empty world" if self.seen.floor is None else "as delivered"
        counts = Counter(action.verb[:30] for action in self.actions)
        verbs = [verb if count == 1 else f"{verb} ×{count}" for verb, count in counts.items()]
        return self.order or wording.listing(verbs, most=5) or "no actions"

    @property
    def tone(self) -> str:
        if self.seen.refused:
            return "refused"
        return "good" if self.seen.finished else "warned" if self.seen.warnings else ""


def _actions(batch: str) -> list[ActionSummary]:
    """A refused batch can be anything at all."""
    try:
        data = json.loads(batch)
        listed = data.get("actions") if isinstance(data, dict) else data
        if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
            return []
        return [_action(each) for each in listed]
    except (ValueError, RecursionError):
        return []


def _action(sent: dict[str, Any]) -> ActionSummary:
    written = {key.lower(): value for key, value in sent.items()}  # As the world reads it.
    given = written.get("args", {key: value for key, value in written.items() if key != "type"})
    if isinstance(given, dict):
        named = [(f"{key}=", value) for key, value in given.items()]
    else:
        named = [("", value) for value in (given if isinstance(given, list) else [given])]
    shown, parts = [], []
    for name, value in named:
        is_parts = isinstance(value, list) and any(isinstance(each, dict) for each in value)
        if is_parts and name in ("", "parts="):
            parts += [_written(each) for each in value]
        elif value is not None:
            shown.append(name + _written(value))
    return ActionSummary(str(written.get("type", "?")), " ".join(shown), parts)


def _written(value: Any) -> str:
    if isinstance(value, str) and value.replace("*", "_").isidentifier():
        return value
    return json.dumps(value, ensure_ascii=False)
