"""What the interpreter may say. It has no words for rules, policy, budget or approval."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class _Said(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Quote(_Said):
    passage: str
    """Its id, like P3."""
    text: str
    """Copied from it exactly. Of a picture: what you read there, with numbers and units."""


class Proposed(_Said):
    id: str
    """Short, like panel-width."""
    quotes: list[Quote]
    requirement: dict[str, Any]
    """One of check, ask, evidence or gap, with its parameters."""


class Conflict(_Said):
    about: str
    """Like "the panel's width"."""
    quotes: list[Quote]
    """Each side, cut down to the words that disagree."""


class Background(_Said):
    passage: str
    why: str
    """Why it asks nothing of the scene."""


class Proposal(_Said):
    intended_use: Quote | None = None
    """The words that say what the scene is for."""
    requirements: list[Proposed]
    conflicts: list[Conflict] = Field(default_factory=list)
    background: list[Background] = Field(default_factory=list)
