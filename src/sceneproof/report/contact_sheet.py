"""A storyboard's panels with their captions, as one picture, as pages, or as a web page."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.render.pen import GREY, INK, WHITE, Color, font_for
from sceneproof.report import pages
from sceneproof.storyboard.board import Panel

Cell = tuple[Panel, Path]
_Line = tuple[str, Color, int]
_FRAME = _WIDTH, _HEIGHT = 640, 360
_ACROSS, _GAP, _HEAD, _LEADING = 3, 32, 84, 1.35
_PAGE_HEIGHT = 1448
"""With three panels across, the shape of A4."""
_MOST_LINES = 12
_INKS: dict[str, Color] = {"said": INK, "measured": GREY, "warned": (180, 70, 0)}


def heading(panel: Panel) -> str:
    time = f", at {wording.seconds(panel.time)}" if panel.time else ""
    return f"Shot {panel.name}{time}" + f", take {panel.take}" * (panel.take > 1)


def captions(panel: Panel) -> list[tuple[str, str]]:
    """Each with its tone."""
    lines = [("said", f"Director: {panel.direction}")]
    if changed := wording.listing(panel.outdated):
        lines.insert(0, ("warned", f"Out of date: a redraw of an earlier shot changed {changed}."))
    described = ("said", f"Assistant: {panel.description}")
    lines.append(described if panel.description else ("warned", "Not yet described."))
    in_frame = f"In frame: {wording.listing([*panel.in_frame], 8) or 'nothing'}."
    return lines + [("measured", line) for line in (in_frame, *panel.changes.lines())]


def png(title: str, cells: Sequence[Cell]) -> bytes:
    file = io.BytesIO()
    _page(title, [*_rows(cells, min(len(cells), _ACROSS))]).save(file, "PNG")
    return file.getvalue()


def pdf(title: str, cells: Sequence[Cell]) -> bytes:
    groups: list[list[Image.Image]] = []
    for row in _rows(cells, _ACROSS):
        if not groups or _HEAD + sum(it.height for it in (*groups[-1], row)) > _PAGE_HEIGHT:
            groups.append([])
        groups[-1].append(row)
    first, *rest = (_page(title, rows, _PAGE_HEIGHT) for rows in groups)
    file = io.BytesIO()
    first.save(file, "PDF", save_all=True, append_images=rest, resolution=175, quality=92)
    return file.getvalue()


def html(title: str, cells: Sequence[Cell]) -> bytes:
    shots = []
    for panel, path in cells:
        _opened(path).save(file := io.BytesIO(), "JPEG", quality=88)
        image = pages.encoded(file.getvalue())
        shots.append((heading(panel), panel.framing, image, captions(panel)))
    page = pages.new_environment(pages.on_one_line).get_template("sheet.html")
    style = pages.inlined(pages.source("run_templates/sheet.css"))
    return page.render(title=title, shots=shots, **style).encode()


def _page(title: str, rows: Sequence[Image.Image], least: int = 0) -> Image.Image:
    height = max(least, _HEAD + sum(row.height for row in rows))
    page, top = Image.new("RGB", (rows[0].width, height), WHITE), _HEAD
    _write(page, _GAP, 26, _wrapped(title, INK, 30, page.width - 2 * _GAP, 1))
    for row in rows:
        page.paste(row, (0, top))
        top += row.height
    return page


def _rows(cells: Sequence[Cell], across: int) -> Iterator[Image.Image]:
    for start in range(0, len(cells), across):
        texts = [_lines(panel) for panel, _ in cells[start : start + across]]
        depth = max(sum(round(size * _LEADING) for _, _, size in lines) for lines in texts)
        row = Image.new("RGB", (across * (_WIDTH + _GAP) + _GAP, _HEIGHT + depth + 44), WHITE)
        for number, lines in enumerate(texts):
            left, picture = _GAP + number * (_WIDTH + _GAP), _opened(cells[start + number][1])
            row.paste(ImageOps.pad(picture, _FRAME, Image.Resampling.LANCZOS, INK), (left, 0))
            ImageDraw.Draw(row).rectangle((left, 0, left + _WIDTH - 1, _HEIGHT - 1), None, INK, 2)
            _write(row, left, _HEIGHT + 10, lines)
        yield row


def _lines(panel: Panel) -> list[_Line]:
    lines = _wrapped(heading(panel), INK, 23) + _wrapped(panel.framing, GREY, 17)
    for tone, text in captions(panel):
        lines += _wrapped(text, _INKS[tone], 17)
    return lines


def _wrapped(
    text: str, color: Color, size: int, width: int = _WIDTH, most: int = _MOST_LINES
) -> list[_Line]:
    lines, rest = list[str](), " ".join(text.split())
    font, _ = font_for(rest, size)
    while rest and len(lines) < most:
        end = min(len(rest), 4 * width // size)
        while end > 1 and font.getlength(rest[:end]) > width - size:
            end -= 1
        if end < len(rest) and (space := rest.rfind(" ", 1, end + 1)) > 0:
            end = space
        line, rest = rest[:end], rest[end:].lstrip()
        lines.append(line)
    if rest:
        lines[-1] += "..."
    return [(line, color, size) for line in lines]


def _write(image: Image.Image, left: int, top: int, lines: Sequence[_Line]) -> None:
    for text, color, size in lines:
        font, shown = font_for(text, size)
        ImageDraw.Draw(image).text((left, top), shown, color, font)
        top += round(size * _LEADING)


def _opened(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.convert("RGB")
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged. Restore it, or order a redraw.") from error
