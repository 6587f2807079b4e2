"""The owner's folder of assets, matched by the words in file names."""

import os
from collections.abc import Iterator
from pathlib import Path

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.colors import NAMES
from sceneproof.builder.assets.importing import SUFFIXES
from sceneproof.builder.assets.sources.descriptions import nouns_of, subject_of

_IGNORED_WORDS = frozenset(
    "sm lod low high poly lowpoly hi lo final new copy the scene model asset mesh main untitled "  # noqa: SIM905
    "source export geo geom geometry payload usd usda usdc usdz gltf glb obj".split()
)
"""Words that tools put into file names."""
_MOST_NAMED = 6


def matches(description: str, folder: Path) -> list[Path]:
    """The files that match, best first. Raises `InputError` if none does: a near miss is wrong."""
    if not folder.is_dir():
        raise InputError("is gone")
    subject, nouns, files = subject_of(description), nouns_of(description), dict(_files(folder))
    near = {path: words for path, words in files.items() if subject and subject[-1] in words}
    scores = {
        path: score for path, words in near.items() if (score := _score(words, subject, nouns))
    }
    if scores:
        return sorted(scores, key=lambda path: (-scores[path], len(path.parts), path))
    names = sorted({f'"{" ".join(words)}"' for words in (near or files).values()})
    held = wording.listing(names, _MOST_NAMED) or "no USD, glTF or OBJ file"
    raise InputError(f"has nothing of that name (it holds {held})")


def _score(name: list[str], subject: list[str], nouns: list[str]) -> float:
    """How many words of the name are in the description, or 0 if it is of something else."""
    # A colour that nobody asked about does no harm; a colour that differs does.
    extra_colors = (
        [] if any(word in NAMES for word in subject[:-1]) else [w for w in name if w in NAMES]
    )
    extra_colors = [word for word in extra_colors if word not in nouns]
    words = [word for word in name if word not in extra_colors]
    # A soup_can is "a can of soup", but a table_lamp is not "a table with a lamp".
    allowed = nouns if words[-1] == subject[-1] else subject
    return len(words) - len(extra_colors) / (len(extra_colors) + 1) if {*words} <= {*allowed} else 0


def _files(folder: Path) -> Iterator[tuple[Path, list[str]]]:
    root = folder.resolve()
    for directory, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(directory, name) for name in names if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES and (words := _words_of(path.relative_to(root))):
                yield path, words


def _words_of(path: Path) -> list[str]:
    """The words of a file's name. One with a name like `scene.gltf` takes those of its folder."""
    for name in (path.stem, *reversed(path.parent.parts)):
        words = [
            w
            for w in nouns_of(name)
            if w not in _IGNORED_WORDS and not (len(w) < 2 and w.isascii())
        ]
        if words:
            return words
    return []
