"""Reads the description of an object: what it is, how large, and which files are of it."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.colors import NAMES
from sceneproof.builder.assets.exchange import SUFFIXES
from sceneproof.builder.assets.layer import AssetLayer

_PREPOSITIONS = (
    "with|without|of|for|on|in|at|from|to|by|under|over|near|beside|that|which|having|holding|"
    "made|full|filled|containing|standing|like|about"
)
_CLAUSE = re.compile(rf"\s(?:{_PREPOSITIONS})\s|[;:(]|\.\s|,\s*\d|\s[-–—]\s", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_MEASURES = frozenset({"m", "cm", "mm", "metre", "meter", "tall", "high", "long", "wide", "across"})
_PLURALS = (
    ("shelves", "shelf"), ("knives", "knife"), ("sses", "ss"), ("ches", "ch"), ("shes", "sh"),
    ("xes", "x"), ("ies", "y"), ("ss", "ss"), ("us", "us"), ("s", ""),
)  # fmt: skip

# Generators make everything about two units across, so the size comes from the description.
_LONGEST_SIDES = {
    word: metres
    for metres, words in {
        0.08: "apple orange egg lemon tomato pear peach key coin ring donut",
        0.12: "cup mug can glass jar mouse clamp tape cupcake",
        0.18: "phone banana candle pen pencil bowl screwdriver plier camera",
        0.3: "bottle book plate vase kettle teapot pot hammer wrench drill shoe hat helmet clock "
        "laptop cake ball toaster lantern bread bucket pan bird toy",
        0.5: "box crate cushion pillow lamp basket toolbox cat backpack microwave monitor cone "
        "extinguisher saw bag pumpkin",
        0.7: "stool nightstand plant suitcase bin dog tyre tire sink toilet hydrant pump",
        0.9: "chair armchair barrel drum guitar oven stove painting picture chest bush",
        1.2: "pallet cabinet dresser television tv mirror cart trolley fireplace",
        1.5: "table desk bench piano wheelbarrow workbench",
        1.8: "person man woman worker robot statue bicycle bike fridge refrigerator shelf bathtub "
        "bookshelf bookcase",
        2.1: "sofa couch bed door wardrobe ladder rug motorcycle horse cow umbrella rack",
        3.0: "forklift tent shed fountain",
        4.5: "car van tractor boat tree palm lamppost streetlight elephant",
        9.0: "truck bus house cabin barn",
        20.0: "building tower castle lighthouse windmill crane ship airplane",
    }.items()
    for word in words.split()
}
_DEFAULT_SIDE = 1.0
_UNITS = {"mm": 0.001, "cm": 0.01, "ft": 0.3048, "feet": 0.3048, "foot": 0.3048, "inch": 0.0254}
_STATED_LENGTH = re.compile(
    r"(?<![\d.,])(\d{1,6}(?:[.,]\d{1,2}|\.\d{1,6})?)[ -]?(mm|cm|m|met(?:re|er)|ft|feet|foot|inch)"
    r"(?:e?s)?\b[ -]?(tall|high|wide|deep)?",
    re.IGNORECASE,
)
_AXES = {"wide": 0, "deep": 1, "tall": 2, "high": 2}
_IGNORED_WORDS = frozenset(
    "sm lod low high poly lowpoly hi lo final new copy the scene model asset mesh main untitled "  # noqa: SIM905
    "source export geo geom geometry payload usd usda usdc usdz gltf glb obj".split()
)
"""Words that tools put into file names."""
_MOST_NAMED = 6


def words_of(text: str) -> list[str]:
    """In lower case. `OfficeChair_02` is office and chair."""
    return _WORD.findall(_CAMEL_CASE.sub(" ", unicodedata.normalize("NFC", text)).lower())


def _nouns_of(text: str) -> list[str]:
    """Its words, in the singular."""
    return [_singular(word) for word in words_of(text)]


def subject_of(description: str) -> list[str]:
    """Of "an oak table with a lamp": an, oak, table. The last is what the thing is."""
    clauses = (
        [w for w in _nouns_of(it) if w not in _MEASURES] for it in _CLAUSE.split(description)
    )
    return next(filter(None, clauses), [])


def _singular(word: str) -> str:
    for plural, single in _PLURALS:
        if len(word) > 3 and word.endswith(plural):
            return word.removesuffix(plural) + single
    return word


def fit_size(asset: AssetLayer, description: str) -> bool:
    """Scale it and stand it on the origin. Returns whether its size is better than a guess."""
    low, high = asset.box
    sides, subject = high - low, subject_of(description)
    usual = _LONGEST_SIDES.get(subject[-1]) if subject else None
    factor = (usual or _DEFAULT_SIDE) / sides.max()
    stated = _STATED_LENGTH.search(description)
    length = float(stated[1].replace(",", ".")) * _UNITS.get(stated[2].lower(), 1) if stated else 0
    if stated and length:
        side = sides[_AXES[stated[3].lower()]] if stated[3] else 0
        factor = length / (side or sides.max())
    asset.rescale(factor, -factor * np.array([*(low + high)[:2] / 2, low[2]]))
    return bool(usual or length)


def matching_files(description: str, folder: Path) -> list[Path]:
    """The files that match, best first. Raises `InputError` if none does: a near miss is wrong."""
    if not folder.is_dir():
        raise InputError("is gone")
    subject, nouns, files = subject_of(description), _nouns_of(description), dict(_files(folder))
    near = {path: words for path, words in files.items() if subject and subject[-1] in words}
    scores = {path: _score(words, subject, nouns) for path, words in near.items()}
    if matching := [path for path in near if scores[path]]:
        return sorted(matching, key=lambda path: (-scores[path], len(path.parts), path))
    names = sorted({f'"{" ".join(words)}"' for words in (near or files).values()})
    held = wording.listing(names, _MOST_NAMED) or "no USD, glTF or OBJ file"
    raise InputError(f"has nothing of that name (it holds {held})")


def _score(name: list[str], subject: list[str], nouns: list[str]) -> float:
    """How many words of the name are in the description, or 0 if it is of something else."""
    # A colour that nobody asked about does no harm; a colour that differs does.
    asks_color = any(word in NAMES for word in subject[:-1])
    extra_colors = [word for word in name if word in NAMES and word not in nouns and not asks_color]
    words = [word for word in name if word not in extra_colors]
    # A soup_can is "a can of soup", but a table_lamp is not "a table with a lamp".
    allowed = nouns if words[-1] == subject[-1] else subject
    return len(words) - len(extra_colors) / (len(extra_colors) + 1) if {*words} <= {*allowed} else 0


def _files(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    root = folder.resolve()
    for directory, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(directory, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and (words := _name_of(path.relative_to(root))):
                yield path, words


def _name_of(path: Path) -> list[str]:
    """The words of a file's name. One with a name like `scene.gltf` takes those of its folder."""
    for name in (path.stem, *reversed(path.parent.parts)):
        words = [word for word in _nouns_of(name) if len(word) > 1 or not word.isascii()]
        if words := [word for word in words if word not in _IGNORED_WORDS]:
            return words
    return []
