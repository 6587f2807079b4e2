"""The owner's folder of assets, matched by the words in file names."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.colors import NAMES
from sceneproof.builder.assets.importing import SUFFIXES
from sceneproof.builder.assets.sources.words import nouns_of, subject_of

_IDLE = frozenset(
    "sm lod low high poly lowpoly hi lo final new copy the scene model asset mesh main untitled "  # noqa: SIM905
    "source export geo geom geometry payload usd usda usdc usdz gltf glb obj".split()
)
"""Words that tools put into names."""
_MOST_NAMED = 6


@dataclass(frozen=True)
class _File:
    path: Path
    words: list[str]


def matches(description: str, folder: Path) -> list[Path]:
    """The best first. Raises `InputError` where there is none: a near miss is the wrong thing."""
    if not folder.is_dir():
        raise InputError("is gone")
    subject, said, files = subject_of(description), nouns_of(description), list(_files(folder))
    near = [file for file in files if subject and subject[-1] in file.words]
    fits = [(file, fit) for file in near if (fit := _fit(file.words, subject, said))]
    if fits:
        fits.sort(key=lambda each: (-each[1], len(each[0].path.parts), each[0].path))
        return [file.path for file, _ in fits]
    names = sorted({f'"{" ".join(file.words)}"' for file in near or files})
    held = wording.listing(names, _MOST_NAMED) or "no USD, glTF or OBJ file"
    raise InputError(f"has nothing of that name (it holds {held})")


def _fit(name: list[str], subject: list[str], said: list[str]) -> float:
    """How many words of the name are in the description, or 0 if it is of something else."""
    # A colour that nobody asked about does no harm; a colour that differs does.
    spare = [] if any(word in NAMES for word in subject[:-1]) else [w for w in name if w in NAMES]
    spare = [word for word in spare if word not in said]
    words = [word for word in name if word not in spare]
    # A soup_can is "a can of soup", but a table_lamp is not "a table with a lamp".
    among = said if words[-1] == subject[-1] else subject
    return len(words) - len(spare) / (len(spare) + 1) if {*words} <= {*among} else 0


def _files(folder: Path) -> Iterator[_File]:
    root = folder.resolve()
    for place, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(place, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and (words := _name_of(path.relative_to(root))):
                yield _File(path, words)


def _name_of(path: Path) -> list[str]:
    """A file named `scene.gltf` goes by its folder."""
    for name in (path.stem, *reversed(path.parent.parts)):
        words = [w for w in nouns_of(name) if w not in _IDLE and not (len(w) < 2 and w.isascii())]
        if words:
            return words
    return []
