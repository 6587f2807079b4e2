"""Clashes as findings. Those of a building model are sorted, so that they can be worked through."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.pairing import clash_measurement
from sceneproof.collision.clashes import Clash
from sceneproof.geometry.boxes import diagonal
from sceneproof.geometry.tolerances import CONTACT_DEPTH, SAME_FACE_COSINE
from sceneproof.scene.conversion import ConversionNotes
from sceneproof.scene.expressions import lineage
from sceneproof.scene.scene import Scene

_BURIED = 0.5
"""The share of the smaller element's volume that a declared join may take."""
_INSERTS = re.compile("Accessory|Covering|Door|Fastener|Fitting|Projection|Reinforc|Tendon|Window")
_FIXES = {
    "through": "it passes right through, so cut an opening or lead it round",
    "within": "it lies within that one's bounds, so cut it out of that or move it",
    "level": "they overlap in height, so mend a level or trim one",
    "overlap": "move or trim one, or join them in the model",
}


class ClashList:
    """Only a converter can declare an overlap, so nothing in a USD file excuses one."""

    def __init__(self, scene: Scene, subjects: Sequence[str], targets: Sequence[str]) -> None:
        """The paths are in the order of the query's subjects and targets."""
        self._model, self._up = scene.conversion or ConversionNotes("USD"), scene.up
        self._subjects, self._targets = subjects, targets
        self._declared = 0
        self._too_deep: set[tuple[str, str]] = set()

    def undeclared(self, clashes: Iterable[Clash]) -> Iterable[Clash]:
        for clash in clashes:
            paths = self._subjects[clash.subject], self._targets[clash.target]
            if not (self._model.joined and self._is_declared(*paths)) or clash.is_duplicate:
                yield clash
            elif self._is_buried(clash, paths):
                self._too_deep.add(paths)
                yield clash
            else:
                self._declared += 1

    def _is_buried(self, clash: Clash, paths: tuple[str, str]) -> bool:
        """A join takes the end of an element. Only an insert belongs mostly within another."""
        from sceneproof.geometry.capacity import volumes_of

        classes = [self._model.classes.get(path, "") for path in paths]
        if classes[0] != classes[1] and any(map(_INSERTS.search, classes)):
            return False
        *own, common = volumes_of(clash.posed.one.pieces, clash.posed.other.pieces)
        return common > _BURIED * min(own)

    @property
    def notes(self) -> list[str]:
        count = wording.counted(self._declared, "overlap")
        note = f"Left out: {count} that the model declares, as of a door in its wall."
        return [note] if self._declared else []

    def measurement(self, clash: Clash, when: str = "") -> Measurement:
        """Between elements, its code is its cause and their classes: `level:IfcDoor+IfcSlab`."""
        paths = [self._subjects[clash.subject], self._targets[clash.target]]
        classes = [self._model.classes.get(path, "") for path in paths]
        if not all(classes) or clash.overlap is None:
            return clash_measurement(clash, paths[0], paths[1], when)
        is_larger = diagonal(clash.posed.one.box) > diagonal(clash.posed.other.box) + CONTACT_DEPTH
        # The chair is in the floor, and not the floor in the chair.
        if is_larger and self._subjects is self._targets:
            turned = replace(clash, subject=clash.target, target=clash.subject)
            if turned.overlap is not None:
                clash, paths = turned, paths[::-1]
        found = clash_measurement(clash, paths[0], paths[1], when)
        cause = "copy" if clash.is_duplicate else self._cause(clash)
        message = "; ".join(filter(None, (found.message, _FIXES.get(cause))))
        code = f"{cause}:{'+'.join(sorted(classes))}"
        if {(paths[0], paths[1]), (paths[1], paths[0])} & self._too_deep:
            message = f"{found.message}; the model joins them, but one lies mostly within the other"
            return found.doubted(code, f"{message}, so trim it", action=NextAction.REVIEW_FINDING)
        return replace(found, code=code, message=message)

    def _is_declared(self, one: str, other: str) -> bool:
        """What is declared of a whole holds for its parts."""
        pairs = product(lineage(one), lineage(other))
        return any(frozenset(pair) in self._model.joined for pair in pairs)

    def _cause(self, clash: Clash) -> str:
        assert clash.overlap is not None
        one, other = clash.posed.one.box, clash.posed.other.box
        for inner, outer in ((one, other), (other, one)):
            past = np.array([outer[0] - inner[0], inner[1] - outer[1]]) > CONTACT_DEPTH
            if not past.any() and inner is one:
                return "within"
            if past.sum() == 2 and past.all(axis=0).any():
                return "through"
        move = clash.overlap.move
        is_upright = abs(move[self._up]) >= SAME_FACE_COSINE * np.linalg.norm(move)
        return "level" if is_upright else "overlap"
