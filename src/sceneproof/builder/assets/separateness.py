"""Whether an asset is really several objects, rather than one with loose parts."""

import numpy as np

from sceneproof.builder.assets.islands import Island, clusters_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, union

_APART = 0.05
"""Metres. Nearer than this, two pieces were meant to touch."""
_PAIR_APART = 0.5
"""Two things nearer than this may be a pair, like shoes, or the halves of a broken object."""
_OVERHANG = 0.15
_ROOM_SIDE, _SHEET = 2.4, 0.31
_FURNITURE = 0.3


def separate_objects(islands: list[Island]) -> list[list[Island]]:
    """Bulky things that each stand by themselves, on the ground or in a room. Or none."""
    whole = _box(islands)
    shell = [island for island in islands if _is_shell(island.box, whole)]
    floors = [each.box[1, 2] for each in shell if each.box[1, 2] < whole[0, 2] + _SHEET]
    in_room = bool(floors) or len(shell) > 1
    contents = [island for island in islands if not in_room or island not in shell]
    clusters = clusters_of(contents, _APART)
    if len(clusters) < 2:
        return []
    boxes = np.array([_box(cluster) for cluster in clusters])
    sides = np.sort(boxes[:, 1] - boxes[:, 0], axis=1)
    standing = boxes[:, 0, 2] <= max(floors, default=boxes[:, 0, 2].min()) + _APART
    least = _FURNITURE if in_room else sides.max() / 8
    bulky = (sides[:, 1] >= sides[:, 2] / 6) & (sides[:, 2] >= least)
    # What carries a roof is a pillar.
    roofs = [each.box[0, 2] for each in shell if each.box[0, 2] > whole[0, 2] + _SHEET]
    free = boxes[:, 1, 2] < min(roofs, default=np.inf) - _APART
    things = np.flatnonzero(standing & bulky & free)
    # Legs or wheels that fall short of the body above them are still one object.
    for body in np.flatnonzero(~standing):
        beneath = things[box_gaps(boxes[body, :, :2], boxes[things, :, :2]) <= _OVERHANG]
        if sides[body, 2] >= sides[beneath, 1].max(initial=0):
            things = np.setdiff1d(things, beneath[1:])
    is_far_pair = len(things) == 2 and box_gaps(*boxes[things]) > _PAIR_APART
    several = len(things) > 2 or (is_far_pair and (not in_room or len(shell) > 1))
    return [clusters[index] for index in things] if several else []


def _box(islands: list[Island]) -> Floats:
    return union(np.array([island.box for island in islands]))


def _is_shell(box: Floats, whole: Floats) -> bool:
    """A floor, ceiling or wall: a sheet that covers most of one side of something room-sized."""
    size, room = box[1] - box[0], whole[1] - whole[0]
    thin = int(size.argmin())
    at_edge = abs(box[:, thin] - whole[:, thin]).min() <= _SHEET
    covers = (np.delete(size, thin) >= 0.7 * np.delete(room, thin)).all()
    return bool(room[:2].min() >= _ROOM_SIDE and size[thin] <= _SHEET and at_edge and covers)
