"""A brief as sources, and those as passages that can be quoted."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

Role = Literal["authoritative", "illustrative", "question"]
Form = Literal["sentence", "heading", "row", "picture"]

_LOOKALIKES = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---", "*`")


@dataclass(frozen=True)
class BriefPassage:
    id: str
    source: str
    place: str
    """Like `brief.md:7`."""
    role: Role
    form: Form
    text: str
    """Of a picture: its size and its file's hash."""


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    role: Role
    note: str | None = None
    columns: tuple[str, ...] = ()
    """Of a table."""


@dataclass
class Brief:
    sources: list[Source] = field(default_factory=list)
    passages: list[BriefPassage] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list)
    """One for each passage that is a picture, in their order."""

    def add(self, source: str, place: str, role: Role, form: Form, text: str) -> None:
        self.passages.append(
            BriefPassage(f"P{len(self.passages) + 1}", source, place, role, form, text)
        )

    @cached_property
    def by_id(self) -> dict[str, BriefPassage]:
        return {passage.id: passage for passage in self.passages}


def sheet_place(source: str, sheet: str) -> str:
    """A row's place, less its number."""
    return f"{source}, {sheet}" if sheet else source


def plain(text: str) -> str:
    """Without the differences of typography that a faithful quote may have."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_LOOKALIKES).split()).lower()


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """Where the quote is in `plain(text)`. It may not begin or end inside a word or a number."""
    words = plain(quote).rstrip(".")
    if not re.search(r"\w", words):
        return None
    before = r"(?<![0-9a-z])(?<!\d[.,])" + (r"(?<![-.])" if words[0].isdigit() else "")
    found = re.search(rf"{before}{re.escape(words)}(?![0-9a-z]|[.,]\d)", plain(text))
    return found.span() if found else None
