"""Objects that run into each other, or hang in the air, at time 0."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks.clashes import clashes, overlap_observation
from sceneproof.checks.outcome import Observation, Outcome, as_point
from sceneproof.checks.pairing import Pairing
from sceneproof.checks.parameters import MILLIMETRE, SLACK
from sceneproof.checks.suspects.objects import Objects, objects_of
from sceneproof.collision.contact_graph import ContactGraph
from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.boxes import union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.support import drop
from sceneproof.scene.scene import Scene

_CONTACT = 10 * MILLIMETRE
_FLAT_SHARE = 0.01
"""A scene this thin against its height is a chart or a sign, which has no ground."""
_SHARE_OF_OBJECT = 0.002
"""Large things may be this share of the smaller one's size in each other."""
_FALLS_MEASURED = 200


def _outcome(found: Objects, seen: list[Observation], inspected: int) -> Outcome:
    partial = [each.name for each in found.objects if each.unmeasured]
    notes = [f"Only the meshes and shapes of {wording.listing(partial)} count."] if partial else []
    return Outcome(seen, inspected, notes=notes, interval=(0.0, 0.0))


def check_overlap(scene: Scene) -> Outcome:
    found = objects_of(scene)
    objects = [each for each in found.objects if each.parts]
    if len(objects) < 2:
        return _outcome(found, [], 0)
    pairing = Pairing(objects, objects, Span(0.0, 0.0))
    seen = [
        overlap_observation(clash, pairing, "")
        for clash in clashes(pairing, MILLIMETRE, _SHARE_OF_OBJECT)
    ]
    return _outcome(found, seen, len(objects))


def check_floating(scene: Scene) -> Outcome:
    found = objects_of(scene)
    things = [each for each in (*found.objects, *found.rest) if each.parts]
    count = sum(bool(each.parts) for each in found.objects)
    if len(things) < 2 or not count:
        return _outcome(found, [], 0)
    reach = _CONTACT + SLACK
    snapshot = Snapshot([each.parts for each in things], 0.0, reach / 10)
    sides = np.ptp(union(snapshot.boxes), axis=0)
    if np.delete(sides, scene.up).min() < _FLAT_SHARE * sides[scene.up]:
        return Outcome(inspected=0, notes=["The scene is flat and upright, so it has no ground."])
    contacts, feet = ContactGraph(snapshot), snapshot.owner_boxes[:, 0, scene.up]
    held = contacts.joined(np.flatnonzero(feet <= feet.min() + reach).tolist(), reach)
    loose = np.flatnonzero(~held[:count]).tolist()
    seen = []
    for number, group in enumerate(_groups(contacts, loose, reach, feet.data)):
        names = [things[node].name for node in group if node < count]
        fall, beneath = None, None
        if number < _FALLS_MEASURED:
            fall, beneath = _fall(snapshot, group, scene.up, reach)
        height = float(feet[group].min() - feet.min()) if fall is None else fall
        other = None if beneath is None else things[beneath].name
        over = other or "the lowest geometry"
        message = f"floats {wording.length(height)} above {over}, touching nothing that is held up"
        if names[1:]:
            message += f"; {wording.listing(names[1:])} {'go' if names[2:] else 'goes'} with it"
        seen.append(
            Observation(
                names[0],
                Status.FAIL,
                message,
                "floats",
                height,
                height,
                place=as_point(snapshot.owner_boxes[group[0]].mean(axis=0)),
                mend=None if fall is None else as_point(-fall * np.eye(3)[scene.up]),
            )
        )
    return _outcome(found, seen, count)


def _groups(
    contacts: ContactGraph, loose: list[int], reach: float, feet: Sequence[float]
) -> Iterator[list[int]]:
    """Loose things that touch each other are one finding, named for the lowest of them."""
    grouped: set[int] = set()
    for node in sorted(loose, key=feet.__getitem__):
        if node not in grouped:
            group = list(contacts.spread([node], reach).largest)
            grouped.update(group)
            yield group


def _fall(
    snapshot: Snapshot, group: list[int], up: int, reach: float
) -> tuple[float | None, int | None]:
    """How far the group would fall, and on which node."""
    mine = [index for node in group for index in snapshot.members(node)]
    column = union(snapshot.boxes[mine])
    column[0, up] = -1e9
    below = np.setdiff1d(snapshot.tree.near(column, 0.0)[1], mine)
    best: tuple[float | None, int | None] = None, None
    foot = snapshot.boxes[mine, 0, up].min()
    for index in below[np.argsort(-snapshot.boxes[below, 1, up])].tolist():
        if best[0] is not None and foot - snapshot.boxes[index, 1, up] >= best[0]:
            break
        fall = drop(snapshot.body(mine), snapshot.body([index]), up, reach)
        if fall is not None and (best[0] is None or fall.height < best[0]):
            best = fall.height, int(snapshot.owners[index])
    return best
