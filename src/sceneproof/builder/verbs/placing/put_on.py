"""PutOn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.base import Move, Workspace
from sceneproof.builder.verbs.placing import aims
from sceneproof.builder.verbs.placing.context import Landing, PlacementContext, placement
from sceneproof.builder.verbs.placing.ground import subjects_and_target
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.spots import SpotFinder, note_landings
from sceneproof.geometry.arrays import Floats

Shelf = Annotated[int, Field(ge=1, le=99)]


class PutOn(Move):
    """Rests it on the target's real surface, inside a container, or on the floor. A rug goes under
    what stands there. Here and in the verbs below, an unplaced target is first stood on the floor
    near the centre.
    """

    computed = True
    examples = (
        {"name": "cup*", "target": "table"},
        {"name": "sofa", "target": "floor", "offset": [0, 1.2], "facing": "south"},
        {"name": "book", "target": "bookcase", "shelf": 2},
    )

    target: str
    """An object, or "floor"."""
    offset: aims.PlanPoint | None = None
    """[x, y] from the target's centre, along the world's axes; on the floor, the position itself.
    If that is taken, it stacks or moves aside. Default: a free spot."""
    shelf: Shelf | None = None
    """Which of the target's surfaces; 1 is the lowest. Default: the largest uncovered one."""
    facing: aims.Aim | None = None
    """As Face's target. Default: as it is; a new object faces as the target does."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target, *aims.named_in(self.facing)]

    def run(self, work: Workspace) -> None:
        with placement(work) as context:
            names, target = subjects_and_target(context, self.name, self.target)
            aim = None if self.facing is None else aims.resolved(context, self.facing)
            loads = context.pick_all(names, target, whole=target != FLOOR)
            spots = SpotFinder(context, target, self.offset, self.shelf)
            moved, solids, notes = dict(context.moved), dict(context.solids), len(work.notes)
            # Filling from the middle looks best, but filling from a corner holds more.
            for packed in (False, True):
                context.moved, context.solids, work.notes[notes:] = dict(moved), dict(solids), []
                landings = []
                for load in loads:
                    if (found := self._land(context, spots, load, aim, packed)) is None:
                        break
                    context.put(found.load)
                    landings.append(found)
                else:
                    return note_landings(context, landings)
            assert spots.top is not None, "the floor refuses for itself"
            raise spots.top.full(load)

    def _land(
        self,
        context: PlacementContext,
        spots: SpotFinder,
        load: Load,
        aim: Floats | float | None,
        packed: bool,
    ) -> Landing | None:
        yaw = None
        if aim is not None:
            yaw = aims.yaw_to(aim, spots.origin if spots.place is None else spots.place)
        elif spots.top and not load.lead.entry.placed:
            yaw = spots.top.solid.yaw
        load = load if yaw is None else load.facing(yaw)
        found = spots.find(load, aim is None, packed) or (spots.piled(load) if packed else None)
        if found and aim is not None and not isinstance(aim, float):
            # Only now is it known from where it looks.
            yaw = aims.yaw_to(aim, found.load.lead.center)
            turned = context.rest(found.load.facing(yaw)) if yaw is not None else found
            if isinstance(turned, Landing) and turned.on == found.on:
                return turned
        return found
