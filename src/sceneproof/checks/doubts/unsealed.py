"""The doubt about a surface that is almost closed: a sheet to one reader, a solid to another."""

from collections.abc import Iterator

import numpy as np

from sceneproof.checks.doubts.base import Cause, Doubt, DoubtKind, MeasuredRow
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import BoxTree, box_gaps, padded, union
from sceneproof.geometry.enclosure import Enclosure
from sceneproof.geometry.tolerances import SUPPORT_GAP
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import cage_boxes_of, surface_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface

_PROBES = 5
_INSET = 0.05
"""A probe lies this share of the way from a thing's surface to its middle, clear of any contact."""


class Unsealed(DoubtKind):
    """Something is shut in by open meshes. It crosses no sheet, but is buried in their solid."""

    code = "unsealed"
    remedy = "move that out; if the surface is a room, turn its faces inwards or thicken its walls"

    def find(self, row: MeasuredRow) -> Iterator[Doubt]:
        check, span = row.check, row.job.span
        if not (row.job.spaces or (check.measures_contact and check.more_geometry() == "harms")):
            return
        causes: dict[str, Cause] = {}
        moves = any(part.changes for part in row.parts)
        for time in (span.start, span.end) if moves else (span.start,):
            for name, holders, inner in _shut_in(row, time):
                fact = f"is almost closed around {inner.path}, which is buried if that is a solid"
                causes |= dict.fromkeys(holders, Cause(name, fact))
        if causes:
            yield Doubt([*causes.values()], confined=causes)


def _shut_in(row: MeasuredRow, time: float) -> Iterator[tuple[str, list[str], Subject]]:
    """Each skin that shuts a thing in, the subjects that are then in doubt, and that thing."""
    from sceneproof.scene.joining import open_parts

    things = [(each, parts, own) for each, own in row.things if (parts := each.parts_at(time))]
    first_space = len(things)
    things += [(x, parts, x.path[0] == "/") for x in row.job.spaces if (parts := x.parts_at(time))]
    skins: dict[tuple[str, bool], list[tuple[int, Part]]] = {}
    for index, part in open_parts([parts for _, parts, _ in things[:first_space]], time):
        each, _, is_subject = things[index]
        # The faces of one solid may be separate matches, which then have one parent.
        for name in (each.path, _parent(each.path)):
            skins.setdefault((name, is_subject), []).append((index, part))
    if not skins:
        return
    every = cage_boxes_of([part for _, parts, _ in things for part in parts], time)
    box_of_part = dict(zip((x for _, parts, _ in things for x in parts), every, strict=True))
    boxes = np.array([union(np.array([box_of_part[x] for x in parts])) for _, parts, _ in things])
    outer = np.array([union(np.array([box_of_part[x] for _, x in y])) for y in skins.values()])
    ones, others = BoxTree(boxes).near(outer, 0.0)
    room = padded(outer[ones], SUPPORT_GAP)
    fits = ((boxes[others, 0] >= room[:, 0]) & (boxes[others, 1] <= room[:, 1])).all(axis=1)
    entries, known, explained = list(skins.items()), {}, set()
    paths = {each.path for each, _, _ in things}
    pairs = zip(ones[fits].tolist(), others[fits].tolist(), strict=True)
    # A thing's own skin goes first. That of its parent holds it too, with bystanders.
    for one, other in sorted(pairs, key=lambda pair: entries[pair[0]][0][0] not in paths):
        ((name, is_subject), members), (inner, parts, is_own) = entries[one], things[other]
        is_paired = is_own != is_subject or (is_own and len(row.job.selections) == 1)
        is_asked = other >= first_space or not row.job.spaces
        if not (is_paired and is_asked) or name in (inner.path, _parent(inner.path)):
            continue
        if (name, other) in explained:
            continue
        own = set(parts)
        skin = tuple(part for _, part in members if part not in own)
        if skin and skin not in known:
            known[skin] = _enclosure(skin, outer[one], row.job.scene, time)
        if skin and _is_shut_in(parts, boxes[other], known[skin], time):
            explained.add((_parent(name), other))
            gaps = box_gaps(np.array([box_of_part[x] for _, x in members]), boxes[other])
            yield name, [inner.path if is_own else things[members[gaps.argmin()][0]][0].path], inner


def _parent(path: str) -> str:
    return path.rpartition("[" if path.endswith("]") else "/")[0]


def _enclosure(skin: tuple[Part, ...], box: Floats, scene: Scene, time: float) -> Enclosure:
    from sceneproof.scene.solids import is_left_handed

    triangles = []
    for part in skin:
        mesh, points = surface_of(part, time, np.inf)
        is_flipped = is_left_handed(part) != (np.linalg.det(part.pose.at(time)) < 0)
        triangles.append(points[mesh.triangles[:, :: -1 if is_flipped else 1]])
    return Enclosure(
        np.concatenate(triangles), scene.up if _stands(skin, box, scene, time) else None
    )


def _stands(skin: tuple[Part, ...], box: Floats, scene: Scene, time: float) -> bool:
    """Whether its base is as low as anything is, or lies on top of something."""
    own, up = set(skin), scene.up
    others = (x for x in scene.layout.parts if isinstance(x.shape, Surface) and x not in own)
    boxes = cage_boxes_of([part for part in others if part.shown.at(time)], time)
    is_under = (box_gaps(boxes, box) <= SUPPORT_GAP) & (boxes[:, 1, up] <= box[0, up] + SUPPORT_GAP)
    return bool(is_under.any() or (boxes[:, 0, up] >= box[0, up] - SUPPORT_GAP).all())


def _is_shut_in(parts: list[Part], box: Floats, skin: Enclosure, time: float) -> bool:
    """What crosses no face is wholly on one side of them, so a few of its points decide."""
    votes = [0, 0]
    for share in (np.arange(_PROBES) + 0.5) / _PROBES:
        mesh, points = surface_of(parts[int(share * len(parts))], time, np.inf)
        point = points[mesh.triangles[int(share * len(mesh.triangles))]].mean(axis=0)
        votes[skin.shuts_in(point + _INSET * (box.mean(axis=0) - point))] += 1
        if max(votes) > _PROBES // 2:
            break
    return votes[1] > votes[0]
