"""Boxes of space as parts, to be measured against what is drawn."""

from collections.abc import Iterable
from dataclasses import replace

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.implicit import Implicit
from sceneproof.geometry.motion.pose import Pose
from sceneproof.geometry.motion.steps import scalings, translations
from sceneproof.geometry.motion.timeline import ALWAYS
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Primitive

_UNIT_CUBE = Primitive(Implicit.cube(1.0))


def zone(owner: Subject | Part, box: Floats, frame: Pose | None = None) -> list[Part]:
    """A box as a solid, given in the world or within `frame`."""
    pose = Pose(scalings(box[1] - box[0]) @ translations(box.mean(axis=0)))
    pose = pose.then(frame) if frame else pose
    return [Part(owner.path, owner.prim, _UNIT_CUBE, pose, ALWAYS)]


def zone_target(like: Subject, boxes: Iterable[Floats]) -> Subject:
    """Boxes in the world as a target. It has no path, so no link carries it."""
    nameless = replace(like, path="")
    return replace(nameless, parts=[part for box in boxes for part in zone(nameless, box)])
