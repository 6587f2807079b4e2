"""Which names an object may have, and which objects a name or a pattern means."""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from sceneproof.basics import wording
from sceneproof.builder.state import CEILING, FLOOR, INWARDS

_VALID = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
RESERVED = ("floor", "looks", "room")
_LABEL = re.compile(r"[#·](\d+)$")
_SIDES = {"back": "north", "rear": "north", "front": "south", "right": "east", "left": "west"}


class ActionError(Exception):
    """An action cannot be carried out. The text says what to send instead."""


class Unaffordable(Exception):
    """A paid call lies beyond the owner's allowance, and was not made."""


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
    names: list[str] = []
    number = 0
    while len(names) < count:
        number += 1
        if (name := f"{kind}_copy_{number}") not in taken:
            names.append(name)
    return names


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


def single(pattern: str, names: Collection[str]) -> str:
    if len(found := matching([pattern], names)) > 1:
        raise ActionError(
            f"it takes one object, but {quoted(pattern)} means {wording.listing(found)}."
        )
    return found[0]


def target_of(text: str, names: Collection[str], walls: Collection[str]) -> str:
    """One object, wall or ceiling, or the floor."""
    if text not in names:
        if text.lower() in (FLOOR, "ground"):
            return FLOOR
        if wall_name(text) in walls:
            return wall_name(text)
    if len(found := matching([text], [*names, *walls])) > 1:
        raise ActionError(
            f"the target is one object, but {quoted(text)} means {wording.listing(found)}."
        )
    return found[0]


def _absent(written: str, names: Iterable[str]) -> str:
    names = list(names)
    if wall_name(written) in (*INWARDS, CEILING):
        return (
            f"there is no object {quoted(written)}. Walls and a ceiling come from Room; they can "
            "be targets, and change only when Room is sent again."
        )
    hint = wording.suggestion(written[:80], names) or "The world has no object yet: Create one."
    return f"nothing is named {quoted(written)}. {hint}"
