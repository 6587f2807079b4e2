"""Which names an object may have, and which objects a name or a pattern means."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from sceneproof.basics import wording
from sceneproof.builder.observe.inputs import CEILING, FLOOR, INWARDS

_VALID = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
RESERVED = ("floor", "looks", "room")
_LABEL = re.compile(r"[#·](\d+)$")
_SIDES = {"back": "north", "rear": "north", "front": "south", "right": "east", "left": "west"}
_LONGEST_PRIM_NAME = 48
"""It leaves room for `_copy_12`."""
_OURS = {*RESERVED, *INWARDS, CEILING, "ground"}


class ActionError(Exception):
    """An action cannot be carried out. The text says what to send instead."""


def quoted(text: object) -> str:
    """Short and printable, whatever was sent."""
    shown = "".join(each if each.isprintable() else "?" for each in str(text)[:60])
    return f'"{shown}"'


def require_new(name: str, taken: Collection[str], fixed: Collection[str] = ()) -> None:
    if not _VALID.fullmatch(name):
        mended = re.sub(r"^(?=\d)", "n", re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_"))[:40]
        raise ActionError(
            f"{quoted(name)} cannot be a name. Use up to 64 letters, digits and underscores, "
            f'with no digit first, like "{mended or "crate"}".'
        )
    if name.lower() in (*RESERVED, *INWARDS) or name in fixed:
        raise ActionError(f'the scene needs the name "{name}" for itself. Choose another.')
    if name in taken:
        raise ActionError(
            f'"{name}" exists already. Choose another name, or Duplicate it, or Delete it first.'
        )


def copy_names(kind: str, count: int, taken: Collection[str]) -> list[str]:
    numbered = (f"{kind}_copy_{number}" for number in itertools.count(1))
    return [*itertools.islice((name for name in numbered if name not in taken), count)]


def label(name: str) -> str:
    """As the image shows it. A batch may use either form."""
    return re.sub(r"_copy_(\d+)$", r"#\1", name)


def wall_name(text: str) -> str:
    """`north`, `back wall` and the like as `wall_north`; any other text as it is."""
    side = re.sub(r"wall|[ _-]", "", text.lower())
    name = f"wall_{_SIDES.get(side, side)}"
    return name if name in INWARDS else CEILING if side == CEILING else text


def matching(patterns: Sequence[str], names: Collection[str]) -> list[str]:
    """In the order of the patterns, then of creation."""
    found: dict[str, None] = {}
    for written in patterns:
        pattern = _LABEL.sub(r"_copy_\1", written.strip())
        if not (hits := [name for name in names if fnmatchcase(name, pattern)]):
            raise ActionError(_absent(written, names))
        found |= dict.fromkeys(hits)
    return list(found)


def single(pattern: str, names: Collection[str], rule: str = "it takes one object") -> str:
    if len(found := matching([pattern], names)) > 1:
        raise ActionError(f"{rule}, but {quoted(pattern)} means {wording.listing(found)}.")
    return found[0]


def target_of(text: str, names: Collection[str], fixed: Collection[str]) -> str:
    """One object, wall or ceiling, or the floor."""
    if text not in names:
        if text.lower() in (FLOOR, "ground"):
            return FLOOR
        if wall_name(text) in fixed:
            return wall_name(text)
    return single(text, [*names, *fixed], "the target is one object")


def _absent(written: str, names: Collection[str]) -> str:
    if wall_name(written) in (*INWARDS, CEILING):
        return (
            f"there is no object {quoted(written)}. Walls and a ceiling come from Room; they can "
            "be targets, and change only when Room is sent again."
        )
    hint = wording.suggestion(written[:80], names) or "The world has no object yet: Create one."
    return f"nothing is named {quoted(written)}. {hint}"


def names_of(paths: Sequence[str]) -> list[str]:
    """Names for delivered prims: each one's own, after as many ancestors' as make it unique."""
    steps = [[_plain(step) for step in path.split("/")[1:]] for path in paths]
    depths = [1] * len(paths)
    while True:
        names = ["_".join(own[-depth:]) for own, depth in zip(steps, depths, strict=True)]
        uses = Counter(names)
        unfit = [
            index
            for index, name in enumerate(names)
            if (uses[name] > 1 or name.lower() in _OURS) and depths[index] < len(steps[index])
        ]
        if not unfit:
            short = (name[-_LONGEST_PRIM_NAME:] for name in names)
            return _numbered([re.sub(r"^(?=\d)", "_", name) for name in short])
        for index in unfit:
            depths[index] += 1


def _plain(step: str) -> str:
    return re.sub(r"\W+", "_", step.removesuffix("]"), flags=re.ASCII).rstrip("_") or "object"


def _numbered(names: list[str]) -> list[str]:
    wanted, given = {*names}, dict[str, None]()
    for name in names:
        free, number = name, 0
        while free in given or free.lower() in _OURS or (number and free in wanted):
            number += 1
            free = f"{name}_{number}"
        given[free] = None
    return [*given]
