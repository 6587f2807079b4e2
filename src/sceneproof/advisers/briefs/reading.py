"""Reads the files that an owner names, or that a manifest lists, into a brief."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from sceneproof.acceptance.documents import Document, require_format, validate
from sceneproof.advisers.briefs import pictures
from sceneproof.advisers.briefs.brief import Brief, BriefSource
from sceneproof.advisers.briefs.sentences import row_text, sentences
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import digest, read_text
from sceneproof.basics.tables import WORKBOOKS, read_grids
from sceneproof.checks.parameters import NamedFile, Number, Text, Written, lowered

_MANIFESTS = (".yaml", ".yml", ".json")
_Share = Annotated[Number, Field(ge=0, le=1)]
_TEXTS = (".md", ".markdown", ".txt", ".rst", "")
_TABLES = (".csv", ".tsv", *WORKBOOKS)
_MENTION = re.compile(r"\]\(<?([^)>\n]+?)>?(?:\s+\"[^\"]*\")?\)|`([^`\n]+)`|([\w./-]+\.\w{3,4})\b")
_MOST_PICTURES, _MOST_CHARACTERS = 20, 200_000


class BriefEntry(Written):
    file: NamedFile
    role: Annotated[Literal["authoritative", "illustrative"], BeforeValidator(lowered)]
    pages: Annotated[list[Annotated[StrictInt, Field(ge=1)]], Field(min_length=1)] | None = None
    region: tuple[_Share, _Share, _Share, _Share] | None = None
    sheet: Text | None = None
    note: Text | None = None

    @model_validator(mode="after")
    def _fits_its_file(self) -> Self:
        for key, kinds in (
            ("pages", (".pdf",)),
            ("region", (".pdf", *pictures.SUFFIXES)),
            ("sheet", WORKBOOKS),
        ):
            if getattr(self, key) and self.file.suffix.lower() not in kinds:
                raise ValueError(f"has `{key}`, which {self.file.name} cannot have. Remove it")
        box = self.region
        if box and min(box[2] - box[0], box[3] - box[1]) < 0.01:
            raise ValueError("needs `region` as [left, top, right, bottom], from the top left")
        return self


class BriefManifest(Written):
    """A file that lists a brief's sources, and says which of them are authoritative."""

    sceneproof: Literal[1]
    sources: Annotated[list[BriefEntry], Field(min_length=1)]
    questions: list[Text] | None = None


def _read_manifest(path: Path) -> BriefManifest:
    document = Document(path)
    if not isinstance(document.data, dict) or "requirements" in document.data:
        raise document.error((), "a brief's manifest is a map with `sceneproof: 1` and `sources`")
    require_format(document, "manifests")
    return validate(BriefManifest, document.data, document, (), {"folder": path.parent})


def read_brief(
    files: Sequence[Path], illustrative: Sequence[Path] = (), questions: Sequence[str] = ()
) -> Brief:
    """Each of `files` is an authoritative source or a manifest. Raises InputError."""
    entries: list[BriefEntry] = []
    mentioned: list[BriefEntry] = []
    asked = list(questions)
    for path in (*files, *illustrative):
        if not path.is_file():
            raise InputError(f"{path} is not a file. Check the path.")
    for path in files:
        if path.suffix.lower() in _MANIFESTS:
            listed = _read_manifest(path)
            entries += listed.sources
            asked += listed.questions or ()
        else:
            entries.append(BriefEntry.model_construct(file=path, role="authoritative"))
            mentioned += _mentioned(path)
    entries += (BriefEntry.model_construct(file=path, role="illustrative") for path in illustrative)
    for entry in mentioned:
        if not any(entry.file.samefile(each.file) for each in entries):
            entries.append(entry)
    brief = Brief()
    for index, entry in enumerate(entries):
        if any(_same_part(entry, other) for other in entries[:index]):
            raise InputError(f"{entry.file.name} is named twice. Name it once, with one role.")
        _read(entry, brief)
    for question in filter(str.strip, asked):
        brief.add("", "the owner's questions", "question", "sentence", " ".join(question.split()))
    if not any(p.role == "authoritative" and p.form != "heading" for p in brief.passages):
        raise InputError("the brief says nothing authoritative. Name a source that does.")
    if sum(len(p.text) for p in brief.passages if p.form != "row") > _MOST_CHARACTERS:
        raise LimitError(
            f"the brief has over {_MOST_CHARACTERS:,} characters. Prepare it in parts."
        )
    return brief


def _same_part(entry: BriefEntry, other: BriefEntry) -> bool:
    parts = [(each.pages, each.region, each.sheet) for each in (entry, other)]
    return entry.file.samefile(other.file) and parts[0] == parts[1]


def _mentioned(path: Path) -> Iterator[BriefEntry]:
    """Tables and pictures that a text names, if they lie in its folder."""
    if path.suffix.lower() not in _TEXTS:
        return
    folder = path.resolve().parent
    for found in _MENTION.finditer(read_text(path)):
        name = unquote(found[1] or found[2] or found[3])
        file = folder / name
        suffix = file.suffix.lower()
        if suffix not in (*_TABLES, *pictures.SUFFIXES, ".pdf") or len(name) > 200:
            continue
        if file.is_file() and file.resolve().is_relative_to(folder):
            yield BriefEntry(
                file=file, role="authoritative" if suffix in _TABLES else "illustrative"
            )


def _read(entry: BriefEntry, brief: Brief) -> None:
    path, role, suffix = entry.file, entry.role, entry.file.suffix.lower()
    name, columns = path.name, list[str]()
    if any(source.name == name for source in brief.sources):
        name = f"{name} (source {len(brief.sources) + 1})"

    def add_text(text: str, place: str | None = None) -> None:
        for each in sentences(text):
            weight = "question" if each.is_question and role == "authoritative" else role
            brief.add(name, place or f"{name}:{each.line}", weight, each.form, each.text)

    def add_picture(picture: bytes, place: str) -> None:
        if len(brief.images) == _MOST_PICTURES:
            raise LimitError(
                f"{place} takes the brief past {_MOST_PICTURES} pictures. "
                "Choose `pages` in a manifest."
            )
        brief.images.append(picture)
        region = f", region {list(entry.region)}" if entry.region else ""
        about = f"image {len(brief.images)}, from a file with {digest(path.read_bytes())[:23]}"
        brief.add(name, place, role, "picture", about + region)

    if suffix in _TEXTS:
        add_text(read_text(path))
    elif suffix in pictures.SUFFIXES:
        add_picture(pictures.read_image(path, entry.region or pictures.WHOLE), name)
    elif suffix == ".pdf":
        for page in pictures.read_pages(path, entry.pages, entry.region or pictures.WHOLE):
            add_picture(page.picture, f"{name}, page {page.number}")
            add_text(page.text, f"{name}, page {page.number}")
    elif suffix in _TABLES:
        for sheet, grid in read_grids(path, entry.sheet).items():
            widths = [sum(bool(cell.strip()) for cell in cells) for _, cells in grid]
            # Titles and notes above a table fill one cell.
            start = next((index for index, width in enumerate(widths) if width > 1), 0)
            header = grid[start][1] if grid else []
            columns += filter(None, map(str.strip, header))
            for index, (number, cells) in enumerate(grid):
                place = f"{name}, {sheet}:{number}" if sheet else f"{name}:{number}"
                if index < start:
                    brief.add(name, place, role, "heading", row_text([], cells))
                elif index > start:
                    brief.add(name, place, role, "row", row_text(header, cells), (sheet, number))
    else:
        raise InputError(
            f"{name} cannot be part of a brief. Save it as Markdown, text, PDF, PNG, CSV or xlsx."
        )
    brief.sources.append(BriefSource(name, path, role, entry.note, tuple(columns)))
