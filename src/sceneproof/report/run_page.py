"""A run's steps in words, which the terminal shows too, and as one page that needs no network."""

import hashlib
import io
import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment
from PIL import Image

from sceneproof.basics import wording
from sceneproof.basics.errors import WriteError
from sceneproof.basics.files import write_whole
from sceneproof.builder.runs.log import RunLog
from sceneproof.builder.session import look
from sceneproof.builder.session.observation import StepObservation, StepRecord
from sceneproof.builder.session.store import Settings
from sceneproof.report import pages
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


def render_run(
    settings: Settings, records: Sequence[StepRecord], log: RunLog, cache_folder: Path
) -> str:
    """The steps' images are kept as JPEG files in `cache_folder`."""
    images = _jpegs([record.observation.image for record in records], cache_folder)
    # Steps may share an image, as a refused one does with the one before.
    shots = [
        {"image": pages.encoded(image), "steps": [StepSummary.of(record) for _, record in steps]}
        for image, steps in groupby(zip(images, records, strict=True), key=lambda pair: pair[0])
    ]
    page = _environment().get_template("run.html")
    return page.render(
        settings=settings,
        log=log,
        stop=log.stop if log.stopped_at == records[-1].step else None,
        shots=shots,
        last=records[-1].observation,
        refusals=sum(record.observation.refused is not None for record in records),
    )


def _jpegs(images: list[Path], folder: Path) -> list[bytes]:
    """Each is made once, so that the twentieth step costs no more than the first. Empty if lost."""
    made, stale = [], set(folder.glob("*.jpg"))
    for image in images:
        try:
            png = image.read_bytes()
            kept = folder / f"{hashlib.sha256(png).hexdigest()[:16]}.jpg"
            if not kept.exists():
                jpeg = io.BytesIO()
                Image.open(io.BytesIO(png)).convert("RGB").save(jpeg, "JPEG", quality=85)
                write_whole(kept, jpeg.getvalue())
            stale.discard(kept)
            made.append(kept.read_bytes())
        except (OSError, SyntaxError, ValueError, WriteError):
            made.append(b"")
    for file in stale:
        with suppress(OSError):
            file.unlink()
    return made


@cache
def _environment() -> Environment:
    environment = pages.new_environment(pages.on_one_line)
    style, script = pages.source("run_templates/run.css"), pages.source("run_templates/run.js")
    environment.globals |= pages.inlined(style, script)
    environment.globals["counted"] = wording.counted
    environment.filters["number"] = lambda value: wording.number(round(value, 3), 6)
    return environment
