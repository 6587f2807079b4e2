"""The scene while one action works on it: things are picked up, tried in places, and put down."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import Solid
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.base import Workspace
from sceneproof.builder.verbs.placing.groups import ObjectGroup, carried
from sceneproof.collision.sweeping import DOWN, bears, collides
from sceneproof.geometry.tolerances import CONTACT_DEPTH, START_CLEARANCE

LEVEL_DROP = 0.05
"""Metres that something may come down and still count as being at the same height."""
_RUG_THICKNESS = 0.04
_RUG_AREA = 1.0
_RUG_WORDS = re.compile(r"(?<![a-z])(rug|carpet|(door|bath)?mat|runner)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Landing:
    group: ObjectGroup
    on: str


def is_rug(solid: Solid) -> bool:
    """Whether it lies on the floor for others to stand on."""
    width, depth, height = solid.size
    if height > _RUG_THICKNESS or solid.bottom > _RUG_THICKNESS or solid.entry.backdrop:
        return False
    return bool(width * depth >= _RUG_AREA or _RUG_WORDS.search(solid.entry.kind))


def metres(value: float) -> str:
    return f"{wording.number(round(value, 3), 6)} m"


def xy_text(place: Sequence[float] | np.ndarray) -> str:
    """`[0.5, -1.2]`, as a batch would give it."""
    return f"[{', '.join(wording.number(round(each, 3), 6) for each in place[:2])}]"


class PlacementContext:
    """Poses are tried on solids. Only those that stand when the action ends are authored."""

    def __init__(self, work: Workspace) -> None:
        self.work, self.editor = work, work.editor
        self.room, self.walls = self.editor.session.room, self.editor.session.walls
        self.solids = self.editor.solids()
        """What stands in the scene now. What has been picked up is not among it."""
        self.moved: dict[str, Solid] = {}
        self._unsupported: list[str] = []
        """What rested on something that was picked up, and did not go with it."""

    def note(self, text: str) -> None:
        self.work.notes.append(text)

    def solid(self, name: str) -> Solid:
        """As it last stood, even if it is unplaced or picked up."""
        return self.moved.get(name) or self.editor.solid(name)

    def pick(self, name: str, whole: bool = False) -> ObjectGroup:
        """A rug is drawn out from under things, unless it is taken `whole`."""
        solid = self.solids.pop(name, None)
        if solid is None:
            return ObjectGroup({name: self.solid(name).standing((0, 0), 0)})
        riders, shared = carried(name, solid, self.objects)
        if is_rug(solid) and not whole:
            riders, shared = {}, [*riders, *shared]
        self._unsupported += [each for each in shared if each in self.editor.objects]
        for each in riders:
            del self.solids[each]
        group = ObjectGroup({name: solid} | riders)
        if solid.bottom < 0 and not self.editor.session.allows("sunk", name):
            return group.moved(DOWN * solid.bottom)
        return group

    def pick_all(self, names: Sequence[str], target: str, whole: bool = False) -> list[ObjectGroup]:
        """Each is a group of its own, even if it stood on another of them."""
        downwards = sorted(names, key=lambda name: -self.solid(name).bottom)
        groups = {name: self.pick(name, whole) for name in downwards}
        for name, group in groups.items():
            if target in group.members:
                raise ActionError(
                    f"{target} is carried by {name} and would move with it. Put {target} "
                    "somewhere else first."
                )
        return [groups[name] for name in names]

    def blocker(self, group: ObjectGroup, but: Collection[str] = ()) -> str | None:
        allows = self.editor.session.allows_overlap
        others = self.obstacles(group)
        boxes = np.array([other.box for other in others.values()]).reshape(-1, 2, 3)
        shared = np.minimum(boxes[:, 1], group.box[1]) - np.maximum(boxes[:, 0], group.box[0])
        for other, near in zip(others, (shared > CONTACT_DEPTH).all(axis=1), strict=True):
            if near and other not in but:
                for name, solid in group.members.items():
                    if not allows(name, other) and collides(solid, others[other]):
                        return other
        return None

    def obstacles(self, group: ObjectGroup) -> dict[str, Solid]:
        """Rugs stop nothing, and only walls stop a rug."""
        if len(group.members) == 1 and is_rug(group.root):
            walls = {name: self.solids[name] for name in self.walls}
            return walls | {name: it for name, it in self.solids.items() if it.entry.backdrop}
        return {name: solid for name, solid in self.solids.items() if not is_rug(solid)}

    def above_rugs(self, group: ObjectGroup) -> ObjectGroup:
        for rug in sorted(self._rugs.values(), key=lambda rug: rug.top):
            if any(collides(solid, rug) for solid in group.members.values()):
                group = group.above(rug.top)
        return group

    def rest(self, group: ObjectGroup, but: Collection[str] = ()) -> Landing | str:
        """Lets it fall from where it is, or step up on a rug. Text names what is in the way."""
        group = self.above_rugs(group)
        if (name := self.blocker(group, but)) is not None:
            return name
        if group.bottom < START_CLEARANCE / 2:
            return Landing(group, FLOOR)
        stop = group.travel(DOWN, self.obstacles(group) | self._rugs)
        assert stop is not None, "the floor stops every fall"
        return Landing(group.moved(DOWN * stop.distance), stop.by)

    def rest_steady(
        self, group: ObjectGroup, most_drop: float, but: Collection[str] = ()
    ) -> Landing | None:
        """As `rest`, but only if it stays at about its height and would not tip off."""
        found = self.rest(group, but)
        if isinstance(found, str) or found.group.bottom <= group.bottom - most_drop:
            return None
        return found if self.steady(found) else None

    def steady(self, landing: Landing) -> bool:
        """Whether its middle is over what it landed on, or between that and something else."""
        root = landing.group.root
        if landing.on == FLOOR or is_rug(under := self.solids[landing.on]):
            return True
        if landing.on not in self.walls and under.covers(root.center, CONTACT_DEPTH):
            return True
        places = [each.center[:2] for each in self.objects.values() if bears(each, root)]
        ways = np.reshape(places, (-1, 2)) - root.center[:2]
        return bool((ways @ ways.T < 0).any())

    def put(self, group: ObjectGroup, mount: Mounting | None = None) -> None:
        if len(group.members) == 1 and is_rug(group.root):
            self._lift_onto(group)
        for name, solid in group.members.items():
            entry = solid.entry.but(placed=True, mount=mount) if name == group.name else solid.entry
            self.solids[name] = self.moved[name] = solid.with_entry(entry)

    def try_all(
        self, groups: Iterable[ObjectGroup], attempt: Callable[[ObjectGroup], ObjectGroup | str]
    ) -> list[ObjectGroup] | str:
        """Where `attempt` takes each, with the earlier ones in place; or its first objection.

        Nothing is put down.
        """
        before, done = self.solids, []
        try:
            for group in groups:
                if isinstance(found := attempt(group), str):
                    return f"{group.name} {found}"
                done.append(found)
                self.solids = self.solids | found.members
            return done
        finally:
            self.solids = before

    def runs_into(self, name: str) -> str:
        if name in self.walls:
            return f"runs into {name}"
        (x0, y0, _), (x1, y1, _) = (
            map(wording.number, it) for it in self.solids[name].box.round(2)
        )
        return f"runs into {name} (x {x0} to {x1}, y {y0} to {y1})"

    def note_shift(self, before: ObjectGroup, after: ObjectGroup, cause: str | None) -> None:
        if cause and (distance := math.dist(before.middle, after.middle)) > CONTACT_DEPTH:
            self.note(f"{after.name} was shifted {metres(distance)} to clear {cause}.")

    def author(self) -> None:
        for name, solid in self.moved.items():
            self.editor.put(name, solid, solid.entry.mount)

    def settle_unsupported(self) -> None:
        """What lost its support comes down."""
        while self._unsupported:
            self._unsupported.sort(key=lambda name: -self.solids[name].bottom)
            name = self._unsupported.pop()
            entry = self.solids[name].entry
            if entry.holder or entry.backdrop or self.editor.session.allows("floating", name):
                continue
            before = dict(self.solids), list(self._unsupported)
            group = self.pick(name)
            stop = group.travel(DOWN, self.solids)
            if stop is None or stop.distance <= CONTACT_DEPTH:
                self.solids, self._unsupported = before
            else:
                self.put(group.moved(DOWN * stop.distance))
                self.note(f"{name} lost its support and came down on {stop.by}.")

    @property
    def objects(self) -> dict[str, Solid]:
        walls, solids = self.walls, self.solids.items()
        return {name: it for name, it in solids if name not in walls and not it.entry.backdrop}

    @property
    def _rugs(self) -> dict[str, Solid]:
        return {name: solid for name, solid in self.solids.items() if is_rug(solid)}

    def _lift_onto(self, rug: ObjectGroup) -> None:
        names = [name for name, solid in self.objects.items() if collides(solid, rug.root)]
        for name in sorted(names, key=lambda name: self.solids[name].bottom):
            if not collides(self.solids[name], rug.root):
                continue  # It has gone up with what carries it.
            group = self.pick(name)
            raised = group.dropped_on(rug.members)
            before = self.blocker(group)
            if (other := self.blocker(raised, names)) not in (None, before):
                raise ActionError(
                    f"{rug.name} would lift {name} into {other}. Put {rug.name} elsewhere, or "
                    f"move {other} first."
                )
            self.put(raised, group.root.entry.mount)
        if names:
            self.note(f"{rug.name} went under {wording.listing(names)}.")
