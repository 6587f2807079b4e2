"""Verbs that add and remove objects."""

from __future__ import annotations

from functools import cached_property
from typing import Annotated

from pydantic import Field, SkipValidation

from sceneproof.basics import wording
from sceneproof.builder import names
from sceneproof.builder.assets import Asset, Parts, build_parts, flaws_of
from sceneproof.builder.assets.flaws import Flaw
from sceneproof.builder.names import ActionError
from sceneproof.builder.outline import BatchPreview
from sceneproof.builder.state import Item
from sceneproof.builder.verbs.base import Action, Description, Names
from sceneproof.builder.working_state import WorkingState

MOST_OBJECTS = 2000


def require_sound(flaws: list[Flaw]) -> None:
    if refusing := [flaw.message for flaw in flaws if flaw.refuses]:
        raise ActionError(" ".join(refusing))


def staged(bench: WorkingState, item: Item) -> Item:
    """Unplaced, standing on the floor at the centre."""
    item = bench.library.solid(item).standing((0, 0), 0.0).item
    new = dict.fromkeys(("placed", "delivered", "untouched", "backdrop"), False)
    return item.model_copy(update={**new, "holder": None, "hold": None})


def _require_room(outline: BatchPreview, count: int) -> None:
    if len(outline.kinds) + count > MOST_OBJECTS:
        raise ActionError(f"a world holds {MOST_OBJECTS:,} objects at most. Delete some first.")


class Create(Action):
    """A new, unplaced object. Make one object, not a group: a table and its chairs are two."""

    name: str
    """Letters, digits and underscores."""
    description: Description = ""
    parts: SkipValidation[Parts | None] = None
    """Its shape, as under "Parts". Without them it is sought in the owner's sources."""

    examples = (
        {
            "name": "crate",
            "description": "a wooden crate",
            "parts": [{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}],
        },
    )

    @cached_property
    def _modelled(self) -> Asset:
        return build_parts(self.parts)

    def sketch(self, outline: BatchPreview) -> None:
        names.require_new(self.name, outline.kinds, outline.walls)
        _require_room(outline, 1)
        outline.add(self.name, self.name, seen=False)
        if self.parts is not None:
            require_sound(flaws_of(self._modelled))
        elif not self.description.strip():
            raise ActionError("it needs `parts` or a `description`.")

    def run(self, bench: WorkingState) -> None:
        if self.parts is None:
            key = bench.supply.asset(self.description)
            require_sound(bench.library.flaws(key))
        else:
            key = bench.library.add(self._modelled, {"parts": self.parts})
        item = Item(kind=self.name, asset=key, description=self.description)
        bench.set(self.name, staged(bench, item))
        bench.fresh.append(self.name)


class Duplicate(Action):
    """Unplaced copies, named `<name>_copy_1` and so on, with its turn and scale."""

    name: str
    count: Annotated[int, Field(ge=1, le=MOST_OBJECTS)] = 1
    """How many more: 7 for eight in all."""

    examples = ({"name": "chair", "count": 7},)

    def sketch(self, outline: BatchPreview) -> None:
        original = outline.one(self.name)
        _require_room(outline, self.count)
        for name in names.copy_names(original, self.count, {*outline.kinds, *outline.walls}):
            outline.add(name, outline.kinds[original], original in outline.seen)

    def run(self, bench: WorkingState) -> None:
        original = names.single(self.name, bench.state.items)
        copy = staged(bench, bench.state.items[original])
        copies = names.copy_names(original, self.count, bench.state.items | bench.state.fixed)
        bench.change(items=bench.state.items | dict.fromkeys(copies, copy))


class Delete(Action):
    """Removes it. What stood on it stays where it is."""

    name: Names

    def sketch(self, outline: BatchPreview) -> None:
        for name in outline.matching(self.name):
            del outline.kinds[name]
        outline.kinds = _rehomed(outline.kinds)

    def run(self, bench: WorkingState) -> None:
        gone, state = bench.named(self.name), bench.state
        kinds = _rehomed({name: it.kind for name, it in state.items.items() if name not in gone})
        items = {}
        for name, kind in kinds.items():
            loose = {"holder": None, "hold": None} if state.items[name].holder in gone else {}
            items[name] = state.items[name].model_copy(update={"kind": kind, **loose})
        bench.change(
            items=items,
            allowed=tuple(it for it in state.allowed if not {it.name, it.other} & {*gone}),
            view=state.view.model_copy(
                update={"focus": tuple(name for name in state.view.focus if name in items)}
            ),
        )
        if len(gone) > 1:
            bench.notes.append(f"Deleted {wording.listing(gone, most=6)}.")


def _rehomed(kinds: dict[str, str]) -> dict[str, str]:
    """Copies whose original is gone take after the first of them, which frees its name."""
    heirs: dict[str, str] = {}
    return {
        name: kind if kind in kinds else heirs.setdefault(kind, name)
        for name, kind in kinds.items()
    }
