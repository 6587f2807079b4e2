"""The warnings about a world, from what is measured on it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.observation import ActiveWarning, Notice, WarningKind
from sceneproof.builder.observe.painter import Picture
from sceneproof.builder.space.contact import TOUCHING, Contact, Meetings, Solids, touches, travel
from sceneproof.builder.space.solids import DOWN
from sceneproof.builder.state import State
from sceneproof.builder.verbs.placing.context import is_rug
from sceneproof.builder.verbs.placing.ground import doorway
from sceneproof.builder.working_state import WorkingState
from sceneproof.geometry.boxes import box_gaps
from sceneproof.geometry.overlap import Overlap

MOST_COLLISIONS = 200
"""Past so many, further pairs are not measured: the world cannot be finished anyway."""

NO_VIEW = "No view shows it."
_MOST_INHERITED = 12

Pairs = Mapping[tuple[str, str], Contact]


def standing(
    kind: WarningKind, objects: list[str], message: str, topic: str = "", blocks: bool = False
) -> ActiveWarning:
    notice = Notice(kind=kind, objects=objects, message=message)
    return ActiveWarning(notice=notice, topic=topic, blocks=blocks)


def physical(bench: WorkingState, meetings: Meetings) -> list[ActiveWarning]:
    """Collisions, then floating objects."""
    solids, touching, found = bench.others(), {}, []
    site, inherited = bench.state.site, list[ActiveWarning]()
    kept = {name for name, solid in solids.items() if solid.item.untouched}
    if site is not None:
        delivery = bench.library.delivery(site.delivery)
        touching = {pair: Contact(None) for pair in delivery.touching if {*pair} <= kept}
        inherited = [each for each in delivery.faults if {*each.notice.objects} <= kept]
    fixed = bench.state.fixed
    for a, b in _near(solids):
        if a in kept and b in kept:
            continue
        if a in fixed or (met := meetings.of(solids[a], solids[b])) is None:
            continue
        touching[a, b] = met
        allowed = bench.state.allows("overlap", a, b) or bench.state.allows("overlap", b, a)
        if met.overlap is not None and not allowed:
            found.append(_collision(a, b, met.overlap, solids, b in fixed))
            if len(found) == MOST_COLLISIONS:
                return found
    afloat = {each.notice.objects[0] for each in inherited if each.notice.kind == "floating"}
    return [*found, *_floating(bench, solids, touching, afloat), *_abridged(inherited)]


def as_delivered(bench: WorkingState) -> tuple[list[tuple[str, str]], list[ActiveWarning]]:
    """What touches what in a delivery, and the faults that it came with. None of them blocks."""
    solids, fixed, meetings = bench.others(), bench.state.fixed, Meetings()
    touching, found = dict[tuple[str, str], Contact](), list[ActiveWarning]()
    for a, b in _near(solids):
        if a not in fixed and len(found) >= MOST_COLLISIONS:
            touching |= {(a, b): Contact(None)} if touches(solids[a], solids[b]) else {}
        elif a not in fixed and (met := meetings.of(solids[a], solids[b])) is not None:
            touching[a, b] = met
            if met.overlap is not None:
                found.append(_collision(a, b, met.overlap, solids, b in fixed))
    found += _floating(bench, solids, touching, ())
    return [*touching], [
        standing(each.notice.kind, each.notice.objects, f"As delivered, {each.notice.message}")
        for each in found
    ]


def _abridged(inherited: list[ActiveWarning]) -> Iterator[ActiveWarning]:
    for kind in ("collision", "floating"):
        alike = [each for each in inherited if each.notice.kind == kind]
        yield from alike[:_MOST_INHERITED]
        if rest := alike[_MOST_INHERITED:]:
            objects = [*dict.fromkeys(name for each in rest for name in each.notice.objects)]
            message = (
                f"As delivered, {wording.listing(objects, 8)} have at least {len(rest):,} more."
            )
            yield standing(kind, objects, message)


def malformed(bench: WorkingState) -> Iterator[ActiveWarning]:
    users: dict[str, list[str]] = {}
    for name, item in bench.state.items.items():
        if item.prim is None:
            users.setdefault(item.asset, []).append(name)
    mend = "Mend it, or Delete it, unless that is meant."
    for key, objects in users.items():
        for flaw in bench.library.flaws(key):
            yield standing(
                "malformed", objects, f"{objects[0]}: {flaw.message} {mend}", flaw.message
            )


def lifts(bench: WorkingState) -> Iterator[Notice]:
    for name, height in bench.lifted.items():
        if (item := bench.state.items.get(name)) is not None:
            message = (
                f"{name} was {_length(height)} below the floor, and was lifted onto it: its centre "
                f"is at z = {wording.number(round(item.center[2] + bench.state.level, 4))}."
            )
            yield Notice(kind="lifted", objects=[name], message=message)


def blocked_doors(bench: WorkingState) -> Iterator[str]:
    if (room := bench.state.room) is None:
        return
    for door in (each for each in room.openings if each.what == "door"):
        low, high = doorway(room, door)
        blocking = [
            name
            for name, solid in bench.others(but=room.walls).items()
            if solid.bottom < door.top and not is_rug(solid)
            if (solid.box[0, :2] < high).all() and (low < solid.box[1, :2]).all()
        ]
        if blocking:
            yield f"In front of the door in {door.wall}: {wording.listing(blocking)}."


def hidden(picture: Picture, state: State) -> Iterator[ActiveWarning]:
    """Copies that may be moved anyway, as at the back of a stack, share one warning."""
    alike: dict[tuple[str, bool], list[str]] = {}
    for name in picture.hidden:
        item = state.items[name]
        alike.setdefault((item.kind if item.seen else name, item.seen), []).append(name)
    for name, *others in alike.values():
        why = picture.hidden[name]
        cause = f"is hidden by {wording.listing(why.by)}" if why.by else "is too small to see"
        advice = f"{why.advice} shows it." if why.advice else NO_VIEW
        advice += f" Also hidden: {wording.listing(others)}." if others else ""
        yield standing("hidden", [name, *others], f"{name} {cause} in this image. {advice}")


def told(
    now: list[ActiveWarning], before: list[ActiveWarning], without: Collection[str]
) -> list[Notice]:
    known = {each.key for each in before} if "reminders" in without else set()
    return [each.notice for each in now if each.key not in known]


def _near(solids: Solids) -> Iterator[tuple[str, str]]:
    order, boxes = [*solids], np.array([solid.box for solid in solids.values()])
    for index, name in enumerate(order[:-1]):
        gaps = box_gaps(boxes[index], boxes[index + 1 :])
        for later in np.flatnonzero(gaps <= TOUCHING).tolist():
            yield name, order[index + 1 + later]


def _collision(a: str, b: str, overlap: Overlap, solids: Solids, is_wall: bool) -> ActiveWarning:
    move = overlap.move
    if not is_wall and solids[a].size.prod() > solids[b].size.prod():
        a, b, move = b, a, -move
    message = f"{a} is {_length(overlap.depth)} deep in {b}."
    if solids[a].bottom + move[2] >= -TOUCHING:
        message += f" Moving {a} by {wording.point(move.round(3))} would part them."
    return standing("collision", [a, b], message, blocks=True)


def _floating(
    bench: WorkingState, solids: Solids, touching: Pairs, afloat: Collection[str]
) -> Iterator[ActiveWarning]:
    """What was delivered `afloat` holds as a wall does."""
    state = bench.state
    holding = {*state.fixed, *afloat}
    beside: dict[str, list[str]] = {name: [] for name in solids}
    for a, b in touching:
        beside[a].append(b)
        beside[b].append(a)
    waiting = [
        name
        for name, solid in solids.items()
        if name in holding or solid.bottom <= TOUCHING or state.allows("floating", name)
    ]
    held = {*waiting}
    while waiting:
        reached = {*beside[waiting.pop()]} - held
        held |= reached
        waiting += reached
    for name in (name for name in solids if name not in held):
        stop = travel(solids[name], DOWN, bench.others(but=[name]))
        assert stop is not None, "the floor stops every fall"
        if stop.distance <= TOUCHING:
            message = f"{name} rests on {stop.by}, which floats."
        else:
            drop = wording.number(round(stop.distance, 4))
            message = (
                f"{name} floats {_length(stop.distance)} above {stop.by}. "
                f'Translate("{name}", "z", -{drop}) sets it down.'
            )
        yield standing("floating", [name], message, blocks=True)


def _length(metres: float) -> str:
    return wording.length(round(metres, 3) or metres)
