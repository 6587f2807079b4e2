"""A model looks at a question's pictures, and says what it sees."""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, Literal

from PIL import Image
from pydantic import BaseModel, Field

from sceneproof.basics.errors import InputError
from sceneproof.models.door import Model
from sceneproof.models.messages import Question

_LONGEST_SIDE = 2000
"""Pixels. Providers refuse or shrink larger pictures."""


class FurtherView(BaseModel):
    from_: str = Field(alias="from")
    of: str | None = None
    at: float | None = None


class Judgement(BaseModel):
    reasons: str = Field(min_length=1)
    answer: Literal["consistent", "concern", "unknown"]
    further_views: list[FurtherView] | None = None


@dataclass(frozen=True)
class JudgeImage:
    data: bytes
    shows: str
    supplied: str | None = None
    """Its hash, if it was made elsewhere. One drawn here is known by its revision and its view."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class JudgePrompt:
    """All that the judge is told."""

    question: str
    intended_use: str | None
    revision: str
    pictures: list[JudgeImage]
    missing: list[str]
    """Views that the owner asked for and that are not there."""
    scene: dict[str, Any]
    """What a further view can name."""
    measurements: list[str] | None = None


def judge(
    model: Model, case: JudgePrompt, draw: Callable[[FurtherView], JudgeImage], views: int
) -> Judgement:
    """At most `views` further pictures are drawn, and one more call than that is made.

    `draw` raises InputError for a view that cannot be had, which still counts.
    """
    pictures, refused = list(case.pictures), list[str]()
    while True:
        said = model.ask_for(Judgement, _question(case, pictures, refused, views))
        wanted = (said.further_views or [])[:views]
        if said.answer != "unknown" or not wanted:
            return said
        views -= len(wanted)
        for view in wanted:
            try:
                pictures.append(draw(view))
            except InputError as error:
                refused.append(str(error))


def _question(
    case: JudgePrompt, pictures: list[JudgeImage], refused: list[str], views: int
) -> Question:
    told = {
        "question": case.question,
        "intended_use": case.intended_use,
        "pictures": [
            {
                "number": number,
                "shows": each.shows,
                "made": "elsewhere" if each.supplied else "by the built-in renderer",
                **({"notes": each.notes} if each.notes else {}),
            }
            for number, each in enumerate(pictures, 1)
        ],
        "pictures_missing": case.missing or None,
        "measurements": case.measurements,
        "further_views_left": views,
        "further_views_refused": refused or None,
        **(case.scene if views else {}),
    }
    return Question(
        role="judge",
        instructions=resources.files(__package__).joinpath("judge.md").read_text("utf-8"),
        text=json.dumps(
            {key: value for key, value in told.items() if value is not None},
            indent=1,
            ensure_ascii=False,
        ),
        images=[_sendable(each.data) for each in pictures],
        # Another machine's renderer may round a few pixels differently, and must still replay.
        image_ids=[each.supplied or f"{case.revision} {each.shows}" for each in pictures],
    )


def _sendable(data: bytes) -> bytes:
    with Image.open(io.BytesIO(data)) as image:
        if image.format in ("PNG", "JPEG") and max(image.size) <= _LONGEST_SIDE:
            return data
        smaller, encoded = image.convert("RGBA"), io.BytesIO()
    smaller.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    smaller.save(encoded, "PNG")
    return encoded.getvalue()
