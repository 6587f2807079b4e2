"""The working copy that a batch's actions change. It is thrown away if the batch is refused."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from sceneproof.builder import names
from sceneproof.builder.library import Library
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.state import Item, Point, State
from sceneproof.builder.supply import Supply

_SUNK = 1e-4


class WorkingState:
    def __init__(self, state: State, library: Library, supply: Supply | None = None) -> None:
        self.state, self.library = state, library
        self.supply = supply or Supply(library)
        self.fresh: list[str] = []
        """The objects whose shape or colour is new."""
        self.lifted: dict[str, float] = {}
        self.notes: list[str] = []
        """What the verbs worked out, for the agent."""
        self.moments: list[State] = []
        """The state at each Shot of a storyboard."""
        self._solids: dict[Item, Solid] = {}

    def named(self, patterns: Sequence[str]) -> list[str]:
        return names.matching(patterns, self.state.items)

    def target(self, text: str) -> str:
        """An object's name, a wall's, the ceiling's, or `FLOOR`."""
        return names.target_of(text, self.state.items, self.state.fixed)

    def solid(self, name: str) -> Solid:
        """Of an object, a wall or the ceiling."""
        item = self.state.items.get(name) or self.state.fixed[name]
        if item not in self._solids:
            self._solids[item] = self.library.solid(item)
        return self._solids[item]

    def others(self, but: Collection[str] = ()) -> dict[str, Solid]:
        """All that is in the scene, walls included."""
        return {name: self.solid(name) for name in self.state.present if name not in but}

    def put(
        self, name: str, solid: Solid, holder: str | None = None, hold: Point | None = None
    ) -> None:
        """Gives the object that pose and brings it into the scene."""
        changes = {"placed": True, "seen": False, "holder": holder, "hold": hold}
        self.set(name, solid.item.model_copy(update=changes | {"untouched": False}))

    def lift_sunken(self) -> None:
        for name, item in self.state.items.items():
            if item.placed and not item.seen and not self.state.allows("sunk", name):
                solid = self.solid(name)
                if solid.bottom < -_SUNK:
                    self.lifted[name] = self.lifted.get(name, 0.0) - solid.bottom
                    self.set(name, solid.standing(solid.center, 0.0).item)

    def mark_seen(self, shown: Collection[str]) -> None:
        items = self.state.items
        now = {
            name: it.model_copy(update={"seen": True})
            for name, it in items.items()
            if name in shown
        }
        self.change(items=items | now)

    def set(self, name: str, item: Item) -> None:
        self.change(items=self.state.items | {name: item})

    def change(self, **fields: object) -> None:
        self.state = self.state.model_copy(update=fields)
