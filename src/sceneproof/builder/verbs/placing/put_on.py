"""Verbs that stand things on a target or on the floor, freely or in a pattern."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from sceneproof.basics import wording
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.placing.base import (
    Direction,
    LookAt,
    PlacingVerb,
    PlanPoint,
    look_at_of,
    named_in,
    split_target,
    yaw_to,
)
from sceneproof.builder.verbs.placing.context import Landing, PlacementContext, metres, xy_text
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.builder.verbs.placing.landing import LandingFinder, finder_for

Shelf = Annotated[int, Field(ge=1, le=99)]


class PutOn(PlacingVerb):
    """Rests it on the target's real surface, inside a container, or on the floor. A rug goes under
    what stands there. Here and in the verbs below, an unplaced target is first stood on the floor
    near the centre.
    """

    examples = (
        {"name": "cup*", "target": "table"},
        {"name": "sofa", "target": "floor", "offset": [0, 1.2], "facing": "south"},
        {"name": "book", "target": "bookcase", "shelf": 2},
    )

    target: str
    """An object, or "floor"."""
    offset: PlanPoint | None = None
    """[x, y] from the target's centre, along the world's axes; on the floor, the position itself.
    If that is taken, it stacks or moves aside. Default: a free spot."""
    shelf: Shelf | None = None
    """Which of the target's surfaces; 1 is the lowest. Default: the largest uncovered one."""
    facing: Direction | None = None
    """As Face's target. Default: as it is; a new object faces as the target does."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target, *named_in(self.facing)]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        look_at = None if self.facing is None else look_at_of(context, self.facing)
        groups = context.pick_all(names, target, whole=target != FLOOR)
        finder = finder_for(context, target, self.offset, self.shelf)
        moved, solids, notes = context.moved, context.solids, [*context.work.notes]
        # Filling from the middle looks best, but filling from a corner holds more.
        for packed in (False, True):
            context.moved, context.solids, context.work.notes[:] = dict(moved), dict(solids), notes
            landings = []
            for group in groups:
                if (found := _land(finder, group, look_at, packed)) is None:
                    break
                context.put(found.group)
                landings.append(found)
            else:
                return _note_landings(context, landings)
        raise finder.no_room(group, group.name)


def _land(
    finder: LandingFinder, group: ObjectGroup, look_at: LookAt | None, packed: bool
) -> Landing | None:
    yaw = None
    if look_at is not None:
        yaw = yaw_to(look_at, finder.place)
    elif finder.solid and not group.root.entry.placed:
        yaw = finder.solid.yaw
    group = group if yaw is None else group.facing(yaw)
    found = finder.find(group, look_at is None, packed)
    if found and look_at is not None and not isinstance(look_at, float):
        # Only now is it known from where it looks.
        yaw = yaw_to(look_at, found.group.root.center)
        turned = finder.context.rest(found.group.facing(yaw)) if yaw is not None else found
        if isinstance(turned, Landing) and turned.on == found.on:
            return turned
    return found


def _note_landings(context: PlacementContext, landings: list[Landing]) -> None:
    """One line for all that landed on the same thing."""
    for on in dict.fromkeys(each.on for each in landings):
        groups = [each.group for each in landings if each.on == on]
        names = wording.listing([group.name for group in groups])
        where = f" at {xy_text(groups[0].root.center)}" if len(groups) == 1 else ""
        ends = (metres(end(group.bottom for group in groups)) for end in (min, max))
        height = "" if on == FLOOR else f", {' to '.join(dict.fromkeys(ends))} up"
        context.note(f"{names} {'rests' if len(groups) == 1 else 'rest'} on {on}{where}{height}.")
