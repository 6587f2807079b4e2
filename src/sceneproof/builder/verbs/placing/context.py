"""The scene while one action works on it: things are picked up, tried in places, and put down."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import Solid
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.base import Workspace
from sceneproof.builder.verbs.placing.loads import Load, carried
from sceneproof.collision.sweeping import DOWN, UP, bears, collides
from sceneproof.geometry.tolerances import CONTACT_DEPTH, START_CLEARANCE

_RUG_THICKNESS = 0.04
_RUG_AREA = 1.0
_RUG_WORDS = re.compile(r"(?<![a-z])(rug|carpet|(door|bath)?mat|runner)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Landing:
    load: Load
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
        self._left: list[str] = []
        """What rested on something that was picked up, and did not go with it."""

    def note(self, text: str) -> None:
        self.work.notes.append(text)

    def solid(self, name: str) -> Solid:
        """As it last stood, even if it is unplaced or picked up."""
        return self.moved.get(name) or self.editor.solid(name)

    def pick(self, name: str, whole: bool = False) -> Load:
        """A rug is drawn out from under things, unless it is taken `whole`."""
        solid = self.solids.pop(name, None)
        if solid is None:
            return Load({name: self.solid(name).standing((0, 0), 0)})
        riders, shared = carried(name, solid, self.objects)
        if is_rug(solid) and not whole:
            riders, shared = {}, [*riders, *shared]
        self._left += [each for each in shared if each in self.editor.objects]
        for each in riders:
            del self.solids[each]
        load = Load({name: solid} | riders)
        if solid.bottom < 0 and not self.editor.session.allows("sunk", name):
            return load.moved(DOWN * solid.bottom)
        return load

    def pick_all(self, names: Sequence[str], target: str, whole: bool = False) -> list[Load]:
        """Each is a load of its own, even if it stood on another of them."""
        downwards = sorted(names, key=lambda name: -self.solid(name).bottom)
        loads = {name: self.pick(name, whole) for name in downwards}
        for name, load in loads.items():
            if target in load.members:
                raise ActionError(
                    f"{target} is carried by {name} and would move with it. Put {target} "
                    "somewhere else first."
                )
        return [loads[name] for name in names]

    def blocker(self, load: Load, but: Collection[str] = ()) -> str | None:
        allows = self.editor.session.allows_overlap
        others = self.obstacles(load)
        boxes = np.array([other.box for other in others.values()]).reshape(-1, 2, 3)
        shared = np.minimum(boxes[:, 1], load.box[1]) - np.maximum(boxes[:, 0], load.box[0])
        for other, near in zip(others, (shared > CONTACT_DEPTH).all(axis=1), strict=True):
            if near and other not in but:
                for name, solid in load.members.items():
                    if not allows(name, other) and collides(solid, others[other]):
                        return other
        return None

    def obstacles(self, load: Load) -> dict[str, Solid]:
        """Rugs stop nothing, and only walls stop a rug."""
        if len(load.members) == 1 and is_rug(load.lead):
            walls = {name: self.solids[name] for name in self.walls}
            return walls | {name: it for name, it in self.solids.items() if it.entry.backdrop}
        return {name: solid for name, solid in self.solids.items() if not is_rug(solid)}

    def above_rugs(self, load: Load) -> Load:
        for rug in sorted(self._rugs.values(), key=lambda rug: rug.top):
            if any(collides(solid, rug) for solid in load.members.values()):
                load = load.moved(UP * (rug.top + START_CLEARANCE - load.bottom))
        return load

    def rest(self, load: Load, but: Collection[str] = ()) -> Landing | str:
        """Lets it fall from where it is, or step up on a rug. Text names what is in the way."""
        load = self.above_rugs(load)
        if (name := self.blocker(load, but)) is not None:
            return name
        if load.bottom < START_CLEARANCE / 2:
            return Landing(load, FLOOR)
        stop = load.travel(DOWN, self.obstacles(load) | self._rugs)
        assert stop is not None, "the floor stops every fall"
        return Landing(load.moved(DOWN * stop.distance), stop.by)

    def steady(self, landing: Landing) -> bool:
        """Whether its middle is over what it landed on, or between that and something else."""
        lead = landing.load.lead
        if landing.on == FLOOR or is_rug(under := self.solids[landing.on]):
            return True
        if landing.on not in self.walls and under.covers(lead.center, CONTACT_DEPTH):
            return True
        places = [each.center[:2] for each in self.objects.values() if bears(each, lead)]
        ways = np.reshape(places, (-1, 2)) - lead.center[:2]
        return bool((ways @ ways.T < 0).any())

    def put(self, load: Load, mount: Mounting | None = None) -> None:
        if len(load.members) == 1 and is_rug(load.lead):
            self._lift_onto(load)
        for name, solid in load.members.items():
            entry = solid.entry.but(placed=True, mount=mount) if name == load.name else solid.entry
            self.solids[name] = self.moved[name] = solid.with_entry(entry)

    def author(self) -> None:
        for name, solid in self.moved.items():
            self.editor.put(name, solid, solid.entry.mount)

    def settle_left(self) -> None:
        """What lost its support comes down."""
        while self._left:
            self._left.sort(key=lambda name: -self.solids[name].bottom)
            name = self._left.pop()
            solid = self.solids[name]
            if (
                solid.entry.holder
                or solid.entry.backdrop
                or self.editor.session.allows("floating", name)
            ):
                continue
            before = dict(self.solids), list(self._left)
            load = self.pick(name)
            stop = load.travel(DOWN, self.solids)
            if stop is None or stop.distance <= CONTACT_DEPTH:
                self.solids, self._left = before
            else:
                self.put(load.moved(DOWN * stop.distance))
                self.note(f"{name} lost its support and came down on {stop.by}.")

    @property
    def objects(self) -> dict[str, Solid]:
        walls, solids = self.walls, self.solids.items()
        return {name: it for name, it in solids if name not in walls and not it.entry.backdrop}

    @property
    def _rugs(self) -> dict[str, Solid]:
        return {name: solid for name, solid in self.solids.items() if is_rug(solid)}

    def _lift_onto(self, rug: Load) -> None:
        names = [name for name, solid in self.objects.items() if collides(solid, rug.lead)]
        for name in sorted(names, key=lambda name: self.solids[name].bottom):
            if not collides(self.solids[name], rug.lead):
                continue  # It has gone up with what carries it.
            load = self.pick(name)
            raised = load.moved(UP * (rug.lead.top + START_CLEARANCE - load.bottom))
            stop = raised.travel(DOWN, rug.members)
            raised = raised.moved(DOWN * stop.distance) if stop else raised
            before = self.blocker(load)
            if (other := self.blocker(raised, names)) not in (None, before):
                raise ActionError(
                    f"{rug.name} would lift {name} into {other}. Put {rug.name} elsewhere, or "
                    f"move {other} first."
                )
            self.put(raised, load.lead.entry.mount)
        if names:
            self.note(f"{rug.name} went under {wording.listing(names)}.")


@contextmanager
def placement(work: Workspace) -> Iterator[PlacementContext]:
    context = PlacementContext(work)
    yield context
    context.settle_left()
    context.author()
