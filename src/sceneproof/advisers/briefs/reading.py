"""Reads the texts, tables, pictures and PDFs that an owner or a manifest names into a brief."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import unquote

from PIL import Image, ImageOps
from pydantic import BeforeValidator, Field, StrictInt, model_validator

from sceneproof.acceptance.documents import Document, require_format, validate
from sceneproof.advisers.briefs.brief import Brief, BriefSource
from sceneproof.advisers.briefs.sentences import row_text, sentences
from sceneproof.basics import dexpi, wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.basics.files import digest, read_text
from sceneproof.basics.limits import IMAGE_FORMATS
from sceneproof.basics.tables import WORKBOOKS, read_grids
from sceneproof.checks.parameters import NamedFile, Number, Text, Written, lowered

_MANIFESTS = (".yaml", ".yml", ".json")
_Share = Annotated[Number, Field(ge=0, le=1)]
_TEXTS = (".md", ".markdown", ".txt", ".rst", "")
_TABLES = (".csv", ".tsv", *WORKBOOKS, dexpi.SUFFIX)
_MENTION = re.compile(r"\]\(<?([^)>\n]+?)>?(?:\s+\"[^\"]*\")?\)|`([^`\n]+)`|([\w./-]+\.\w{3,4})\b")
_MOST_PICTURES, _MOST_CHARACTERS = 20, 200_000
Region = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture from its top left corner."""
_WHOLE: Region = (0.0, 0.0, 1.0, 1.0)
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")
_LONGEST_SIDE = 1568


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
            ("region", (".pdf", *_PICTURES)),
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
        if suffix not in (*_TABLES, *_PICTURES, ".pdf") or len(name) > 200:
            continue
        if file.is_file() and file.resolve().is_relative_to(folder):
            if suffix == dexpi.SUFFIX and not dexpi.is_dexpi(file):
                continue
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
    elif suffix in _PICTURES:
        add_picture(_read_image(path, entry.region or _WHOLE), name)
    elif suffix == ".pdf":
        for place, text, picture in _read_pages(path, entry.pages, entry.region or _WHOLE):
            add_picture(picture, f"{name}, {place}")
            add_text(text, f"{name}, {place}")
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
            f"{name} cannot be part of a brief. Save it as Markdown, text, PDF, PNG, CSV or xlsx, "
            "or a P&ID as DEXPI XML."
        )
    brief.sources.append(BriefSource(name, path, role, entry.note, tuple(columns)))


def _read_image(path: Path, region: Region) -> bytes:
    try:
        with Image.open(path, formats=IMAGE_FORMATS) as stored:
            image = ImageOps.exif_transpose(stored).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path.name} is not a readable picture. Save it as PNG.") from error
    left, top, right, bottom = (
        round(share * side) for share, side in zip(region, image.size * 2, strict=True)
    )
    image = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    # A drawing's black lines on a clear ground would vanish against black.
    return _encoded(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image))


def _read_pages(
    path: Path, numbers: Sequence[int] | None, region: Region
) -> Iterator[tuple[str, str, bytes]]:
    """Each page's name, text and picture."""
    try:
        import pypdfium2
    except ImportError as error:
        raise InputError(wording.needs_extra(path.name, "pdf")) from error
    try:
        document = pypdfium2.PdfDocument(path.read_bytes())
        for number in numbers or range(1, len(document) + 1):
            if number > len(document):
                has = wording.counted(len(document), "page")
                raise InputError(f"{path.name} has {has}, so no page {number}. Mend `pages`.")
            page = document[number - 1]
            (width, height), (left, top, right, bottom) = page.get_size(), region
            scale = _LONGEST_SIDE / max(width * (right - left), height * (bottom - top))
            crop = (left * width, (1 - bottom) * height, (1 - right) * width, top * height)
            image = page.render(scale=scale, crop=crop).to_pil()
            bounds = _on_page(region, page.get_bbox(), page.get_rotation())
            yield f"page {number}", page.get_textpage().get_text_bounded(*bounds), _encoded(image)
    except pypdfium2.PdfiumError as error:
        raise InputError(
            f"{path.name} is not a readable PDF. Export it again, with no password."
        ) from error


def _on_page(region: Region, box: Region, rotation: int) -> Region:
    """Left, bottom, right and top in the page's own points, which ignore its rotation."""
    left, top, right, bottom = region
    for _ in range(rotation // 90):
        left, top, right, bottom = top, 1 - right, bottom, 1 - left
    x, y, width, height = box[0], box[3], box[2] - box[0], box[3] - box[1]
    return x + left * width, y - bottom * height, x + right * width, y - top * height


def _encoded(image: Image.Image) -> bytes:
    image, file = image.convert("RGB"), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "PNG")
    return file.getvalue()
