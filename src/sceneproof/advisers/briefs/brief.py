"""A brief: its source files, cut into passages that a model can quote."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

PassageRole = Literal["authoritative", "illustrative", "question"]
PassageForm = Literal["sentence", "heading", "row", "picture"]

_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---", "*`")


@dataclass(frozen=True)
class BriefPassage:
    id: str
    source: str
    place: str
    """Like `brief.md:7`."""
    role: PassageRole
    form: PassageForm
    text: str
    """For a picture, its number and its file's hash."""
    row: tuple[str, int] | None = None
    """For a row of a table, its sheet and its number."""


@dataclass(frozen=True)
class BriefSource:
    name: str
    path: Path
    role: PassageRole
    note: str | None = None
    columns: tuple[str, ...] = ()
    """The headers, if it is a table."""


@dataclass
class Brief:
    sources: list[BriefSource] = field(default_factory=list)
    passages: list[BriefPassage] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list)
    """One for each passage that is a picture, in their order."""

    def add(
        self,
        source: str,
        place: str,
        role: PassageRole,
        form: PassageForm,
        text: str,
        row: tuple[str, int] | None = None,
    ) -> None:
        name = f"P{len(self.passages) + 1}"
        self.passages.append(BriefPassage(name, source, place, role, form, text, row))

    @cached_property
    def by_id(self) -> dict[str, BriefPassage]:
        return {passage.id: passage for passage in self.passages}


def plain(text: str) -> str:
    """The text without case, emphasis or typographic variants, which a fair quote may change."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_LOOKALIKES).split()).lower()


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where the quote is in `plain(text)`. It may not begin or end inside a word or a number."""
    words = plain(quote).rstrip(".")
    if not re.search(r"\w", words):
        return None
    before = r"(?<![0-9a-z])(?<!\d[.,])" + (r"(?<![-.])" if words[0].isdigit() else "")
    found = re.search(rf"{before}{re.escape(words)}(?![0-9a-z]|[.,]\d)", plain(text))
    return found.span() if found else None
