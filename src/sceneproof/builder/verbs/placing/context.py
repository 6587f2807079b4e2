"""The scene while one action works on it: things are picked up, tried in places, and put down."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.names import ActionError
from sceneproof.builder.space.contact import HAIR, OVERLAP, bears, collides, over
from sceneproof.builder.space.loads import Load, carried
from sceneproof.builder.space.solids import DOWN, UP, Solid
from sceneproof.builder.state import FLOOR, Point
from sceneproof.builder.working_state import WorkingState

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
    if height > _RUG_THICKNESS or solid.bottom > _RUG_THICKNESS or solid.item.backdrop:
        return False
    return bool(width * depth >= _RUG_AREA or _RUG_WORDS.search(solid.item.kind))


def metres(value: float) -> str:
    return f"{wording.number(round(value, 3), 6)} m"


def plan(place: Sequence[float] | np.ndarray) -> str:
    """`[0.5, -1.2]`, as a batch would give it."""
    return f"[{', '.join(wording.number(round(each, 3), 6) for each in place[:2])}]"


class PlacementContext:
    def __init__(self, bench: WorkingState) -> None:
        self.bench = bench
        self.solids = bench.others()
        """What stands in the scene now. What has been picked up is not among it."""
        self._left: list[str] = []

    def note(self, text: str) -> None:
        self.bench.notes.append(text)

    def pick(self, name: str, whole: bool = False) -> Load:
        """A rug is drawn out from under things, unless it is taken `whole`."""
        solid = self.solids.pop(name, None)
        if solid is None:
            return Load({name: self.bench.solid(name).standing((0, 0), 0)})
        riders, shared = carried(name, solid, self.objects)
        if is_rug(solid) and not whole:
            riders, shared = {}, [*riders, *shared]
        self._left += [each for each in shared if each in self.bench.state.items]
        for each in riders:
            del self.solids[each]
        load = Load({name: solid} | riders)
        if solid.bottom < 0 and not self.bench.state.allows("sunk", name):
            return load.moved(DOWN * solid.bottom)
        return load

    def pick_all(self, names: Sequence[str], target: str, whole: bool = False) -> list[Load]:
        """Each is a load of its own, even if it stood on another of them."""
        downwards = sorted(names, key=lambda name: -self.bench.solid(name).bottom)
        loads = {name: self.pick(name, whole) for name in downwards}
        for name, load in loads.items():
            if target in load.members:
                raise ActionError(
                    f"{target} is carried by {name} and would move with it. Put {target} "
                    "somewhere else first."
                )
        return [loads[name] for name in names]

    def blocker(self, load: Load, but: Collection[str] = ()) -> str | None:
        allows = self.bench.state.allows
        others = self.obstacles(load)
        boxes = np.array([other.box for other in others.values()]).reshape(-1, 2, 3)
        shared = np.minimum(boxes[:, 1], load.box[1]) - np.maximum(boxes[:, 0], load.box[0])
        for other, near in zip(others, (shared > OVERLAP).all(axis=1), strict=True):
            if near and other not in but:
                for name, solid in load.members.items():
                    allowed = allows("overlap", name, other) or allows("overlap", other, name)
                    if not allowed and collides(solid, others[other]):
                        return other
        return None

    def obstacles(self, load: Load) -> dict[str, Solid]:
        """Rugs stop nothing, and only walls stop a rug."""
        if len(load.members) == 1 and is_rug(load.lead):
            walls = {name: self.solids[name] for name in self.bench.state.walls}
            return walls | {name: it for name, it in self.solids.items() if it.item.backdrop}
        return {name: solid for name, solid in self.solids.items() if not is_rug(solid)}

    def above_rugs(self, load: Load) -> Load:
        for rug in sorted(self._rugs.values(), key=lambda rug: rug.top):
            if any(collides(solid, rug) for solid in load.members.values()):
                load = load.moved(UP * (rug.top + HAIR - load.bottom))
        return load

    def rest(self, load: Load, but: Collection[str] = ()) -> Landing | str:
        """Lets it fall from where it is, or step up on a rug. Text names what is in the way."""
        load = self.above_rugs(load)
        if (name := self.blocker(load, but)) is not None:
            return name
        if load.bottom < HAIR / 2:
            return Landing(load, FLOOR)
        stop = load.travel(DOWN, self.obstacles(load) | self._rugs)
        assert stop is not None, "the floor stops every fall"
        return Landing(load.moved(DOWN * stop.distance), stop.by)

    def steady(self, landing: Landing) -> bool:
        """Whether its middle is over what it landed on, or between that and something else."""
        lead = landing.load.lead
        if landing.on == FLOOR or is_rug(under := self.solids[landing.on]):
            return True
        if landing.on not in self.bench.state.walls and over(lead.center, under, OVERLAP):
            return True
        places = [each.center[:2] for each in self.objects.values() if bears(each, lead)]
        ways = np.reshape(places, (-1, 2)) - lead.center[:2]
        return bool((ways @ ways.T < 0).any())

    def put(self, load: Load, holder: str | None = None, hold: Point | None = None) -> None:
        if len(load.members) == 1 and is_rug(load.lead):
            self._lift_onto(load)
        for name, solid in load.members.items():
            held = (holder, hold) if name == load.name else (solid.item.holder, solid.item.hold)
            self.bench.put(name, solid, *held)
            self.solids[name] = self.bench.solid(name)

    def settle_left(self) -> None:
        """What lost its support comes down."""
        while self._left:
            self._left.sort(key=lambda name: -self.solids[name].bottom)
            name = self._left.pop()
            solid = self.solids[name]
            if (
                solid.item.holder
                or solid.item.backdrop
                or self.bench.state.allows("floating", name)
            ):
                continue
            before = dict(self.solids), list(self._left)
            load = self.pick(name)
            stop = load.travel(DOWN, self.solids)
            if stop is None or stop.distance <= OVERLAP:
                self.solids, self._left = before
            else:
                self.put(load.moved(DOWN * stop.distance))
                self.note(f"{name} lost its support and came down on {stop.by}.")

    @property
    def objects(self) -> dict[str, Solid]:
        walls = self.bench.state.walls
        solids = self.solids.items()
        return {name: it for name, it in solids if name not in walls and not it.item.backdrop}

    @property
    def _rugs(self) -> dict[str, Solid]:
        return {name: solid for name, solid in self.solids.items() if is_rug(solid)}

    def _lift_onto(self, rug: Load) -> None:
        names = [name for name, solid in self.objects.items() if collides(solid, rug.lead)]
        for name in sorted(names, key=lambda name: self.solids[name].bottom):
            if not collides(self.solids[name], rug.lead):
                continue  # It has gone up with what carries it.
            load = self.pick(name)
            raised = load.moved(UP * (rug.lead.top + HAIR - load.bottom))
            stop = raised.travel(DOWN, rug.members)
            raised = raised.moved(DOWN * stop.distance) if stop else raised
            before = self.blocker(load)
            if (other := self.blocker(raised, names)) not in (None, before):
                raise ActionError(
                    f"{rug.name} would lift {name} into {other}. Put {rug.name} elsewhere, or "
                    f"move {other} first."
                )
            self.put(raised, load.lead.item.holder, load.lead.item.hold)
        if names:
            self.note(f"{rug.name} went under {wording.listing(names)}.")


@contextmanager
def working(bench: WorkingState) -> Iterator[PlacementContext]:
    yard = PlacementContext(bench)
    yield yard
    yard.settle_left()
