"""Finding and reading lines of text in a picture, as it is and turned or mirrored."""

import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ROUNDOFF

Way = tuple[tuple[int, int], tuple[int, int]]
"""The direction in which a line runs in the picture, and the one from its top to its foot."""
UPRIGHT: Way = ((1, 0), (0, 1))
MIRRORED: Way = ((-1, 0), (0, 1))
UPSIDE_DOWN: Way = ((-1, 0), (0, -1))
FLIPPED: Way = ((1, 0), (0, -1))
SIDEWAYS: tuple[Way, ...] = (((0, -1), (1, 0)), ((0, 1), (-1, 0)))
SIDEWAYS_MIRRORED: tuple[Way, ...] = (((0, 1), (1, 0)), ((0, -1), (-1, 0)))

_MOST_LINES = 80
_TALL = 1.5
_LOOK_ALIKES = str.maketrans("o|il", "0111")
_PLAIN = str.maketrans("−–—×\u2018\u2019“”", "---x''\"\"")


class TextLine(NamedTuple):
    text: str
    score: float
    corners: Floats


class TextMatch(NamedTuple):
    score: float
    """The reader's confidence in the least clear of its lines."""
    lines: list[TextLine]


@cache
def engine() -> Any:
    """Raises ImportError without the `ocr` extra. Its models come in its wheel."""
    import onnxruntime  # noqa: F401
    from rapidocr import RapidOCR

    # Its classifier would silently turn text that is upside down.
    options = {"Global.log_level": "critical", "Global.use_cls": False, "Det.limit_type": "max"}
    return RapidOCR(params=options)


@cache
def alphabet() -> frozenset[str]:
    """The letters that the reader can give."""
    engine()(np.zeros((48, 48, 3), np.uint8), False, False, True)  # It loads when first used.
    return frozenset(_plain("".join(engine().text_rec.postprocess_op.character), False))


def unknown_letters(text: str) -> list[str]:
    return sorted(set(_plain(text, False)) - alphabet() - {" "})


def find_lines(picture: Image.Image, side: int) -> list[Floats]:
    """The corners (4, 2) of what looks like text with the picture's longer side so long."""
    scale, margin = side / max(picture.size), 32
    size = np.maximum(np.rint(np.array(picture.size) * scale), 1).astype(int)
    small = np.asarray(picture.resize((int(size[0]), int(size[1])), Image.Resampling.LANCZOS))
    padded = np.pad(small[..., ::-1], ((margin, margin), (margin, margin), (0, 0)), mode="edge")
    boxes = engine()(np.ascontiguousarray(padded), use_det=True, use_rec=False).boxes
    found = [] if boxes is None else [(box.astype(np.float64) - margin) / scale for box in boxes]
    return sorted(found, key=lambda box: -float(np.ptp(box, axis=0).prod()))[:_MOST_LINES]


def read(picture: Image.Image, boxes: list[Floats], way: Way, letters: int) -> list[TextLine]:
    """In reading order. Tall boxes are skipped, unless the text sought has few `letters`."""
    lines = []
    for box in boxes:
        corners = _ordered(box, way)
        width, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
        if min(width, height) < 3 or (height > _TALL * width and letters > 2):
            continue
        outline = corners[[0, 3, 2, 1]].ravel().tolist()
        strip = picture.transform(
            (round(width), round(height)),
            Image.Transform.QUAD,
            outline,
            Image.Resampling.BICUBIC,
            fillcolor=picture.getpixel((0, 0)),
        ).resize((max(8, round(48 * width / height)), 48), Image.Resampling.LANCZOS)
        found = engine()(np.ascontiguousarray(np.asarray(strip)[..., ::-1]), False, False, True)
        if found.txts and found.txts[0].strip():
            lines.append(TextLine(found.txts[0].strip(), float(found.scores[0]), corners))
    return _in_reading_order(lines)


def match(wanted: str, lines: list[TextLine], loosely: bool = False) -> TextMatch | None:
    """As whole words, whatever the case and the spacing. `loosely` takes O for 0 and I for 1."""
    texts = [_plain(line.text, loosely) for line in lines]
    ends = np.cumsum([len(text) + 1 for text in texts])
    whole = " ".join(texts)
    pattern = r"\s*".join(re.escape(letter) for letter in _plain(wanted, loosely).replace(" ", ""))
    matches = []
    for found in re.finditer(f"(?=({pattern}))", whole):
        start, end = found.span(1)
        if not _joined(whole, start) and not _joined(whole, end):
            first, last = np.searchsorted(ends, (start, end - 1), side="right")
            used = lines[first : last + 1]
            matches.append(TextMatch(min(line.score for line in used), used))
    return max(matches, key=lambda each: each.score, default=None)


def _plain(text: str, loosely: bool) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN).split())
    return text.translate(_LOOK_ALIKES) if loosely else text


def _joined(text: str, at: int) -> bool:
    """Whether a cut there would split a word or a number: SAFE is not in UNSAFE, nor 5 in 1.5."""
    before, after = text[:at], text[at:]
    if not before or not after:
        return False
    if before[-1].isalnum() and after[0].isalnum():
        return "W" not in map(unicodedata.east_asian_width, before[-1] + after[0])
    return bool(
        (re.search(r"(\d[.,]|(^|\s)[-+.])$", before) and after[0].isdigit())
        or (before[-1].isdigit() and re.match(r"[.,]\d", after))
    )


def _ordered(box: Floats, way: Way) -> Floats:
    """Top left, top right, bottom right and bottom left, for a reader who faces that way."""
    orders = [np.roll(ring, shift, axis=0) for ring in (box, box[::-1]) for shift in range(4)]

    def fit(corners: Floats) -> float:
        sides = corners[[1, 3]] - corners[0]
        directions = sides / (np.linalg.norm(sides, axis=1, keepdims=True) + ROUNDOFF)
        return float((directions * way).sum())

    return max(orders, key=fit)


def _in_reading_order(lines: list[TextLine]) -> list[TextLine]:
    if not lines:
        return lines
    sides = sum((line.corners[[1, 3]] - line.corners[0] for line in lines), np.zeros((2, 2)))
    along = sides[0] / np.linalg.norm(sides[0])
    down = np.array([-along[1], along[0]]) * np.sign(np.linalg.det(sides))
    rows: list[list[TextLine]] = []
    for line in sorted(lines, key=lambda line: float(line.corners.mean(axis=0) @ down)):
        if not rows or (rows[-1][0].corners[2:] @ down).mean() < (line.corners @ down).mean():
            rows.append([])
        rows[-1].append(line)
    return [line for row in rows for line in sorted(row, key=lambda each: each.corners[0] @ along)]
