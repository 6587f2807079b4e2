"""From the files that an owner names to a brief."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from sceneproof.advisers.briefs import manifest, pictures
from sceneproof.advisers.briefs.brief import Brief, Source, sheet_place
from sceneproof.advisers.briefs.manifest import ManifestEntry
from sceneproof.advisers.briefs.sentences import row_text, sentences
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import digest, read_text
from sceneproof.basics.tables import WORKBOOKS, read_grids

_TEXTS = (".md", ".markdown", ".txt", ".rst", "")
_TABLES = (".csv", ".tsv", *WORKBOOKS)
_MENTION = re.compile(r"\]\(<?([^)>\n]+?)>?(?:\s+\"[^\"]*\")?\)|`([^`\n]+)`|([\w./-]+\.\w{3,4})\b")
_MOST_PICTURES, _MOST_CHARACTERS = 20, 200_000


def read_brief(
    files: Sequence[Path], illustrative: Sequence[Path] = (), questions: Sequence[str] = ()
) -> Brief:
    """`files` are authoritative, or manifests. Raises InputError."""
    entries: list[ManifestEntry] = []
    mentioned: list[ManifestEntry] = []
    asked = list(questions)
    for path in (*files, *illustrative):
        if not path.is_file():
            raise InputError(f"{path} is not a file. Check the path.")
    for path in files:
        if path.suffix.lower() in manifest.SUFFIXES:
            listed = manifest.read_manifest(path)
            entries += listed.sources
            asked += listed.questions or ()
        else:
            entries.append(ManifestEntry.model_construct(file=path, role="authoritative"))
            mentioned += _mentioned(path)
    entries += (
        ManifestEntry.model_construct(file=path, role="illustrative") for path in illustrative
    )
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


def _same_part(entry: ManifestEntry, other: ManifestEntry) -> bool:
    parts = [(each.pages, each.region, each.sheet) for each in (entry, other)]
    return entry.file.samefile(other.file) and parts[0] == parts[1]


def _mentioned(path: Path) -> Iterator[ManifestEntry]:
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
            yield ManifestEntry(
                file=file, role="authoritative" if suffix in _TABLES else "illustrative"
            )


def _read(entry: ManifestEntry, brief: Brief) -> None:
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
                place = f"{sheet_place(name, sheet)}:{number}"
                if index < start:
                    brief.add(name, place, role, "heading", row_text([], cells))
                elif index > start:
                    brief.add(name, place, role, "row", row_text(header, cells))
    else:
        raise InputError(
            f"{name} cannot be part of a brief. Save it as Markdown, text, PDF, PNG, CSV or xlsx."
        )
    brief.sources.append(Source(name, path, role, entry.note, tuple(columns)))
