"""What the delivery rules share: the prims that they inspect, and the gathering of faults.

Each authored prim is inspected once, however many instances draw it. That includes invisible prims,
proxies, guides and the prototypes that a PointInstancer uses, but no inactive prim or class.
"""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from pxr import Usd

from sceneproof.basics import wording
from sceneproof.checks.outcome import Outcome, failed
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.reading.primitives import DIMENSIONS
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import EMPTY, Shape

OUTSIDE_THE_REFERENCE = "which lies outside the prim that was referenced"
MOVE_INSIDE = "Move it under the asset's root prim"
"""The cause of `lost_targets`, and its fix."""
_MOST_IN_A_MESSAGE = 4
Fault = tuple[str, str]
"""A code, and a message that reads on from the subject."""


@dataclass(slots=True)
class AuthoredPrim:
    """A prim, visible or not. Of those that instances share, the first."""

    node: Node
    part: Part | None
    """None for what is not drawn: a group, or a gprim of proxy or guide purpose."""
    names: tuple[str, ...]
    """Of its authored properties."""
    shape: Shape
    """As authored, before any subdivision. `EMPTY` for a prim that is no gprim."""


_SURVEYS: WeakKeyDictionary[Scene, list[AuthoredPrim]] = WeakKeyDictionary()


def survey(scene: Scene) -> list[AuthoredPrim]:
    """The prims of the stage and of PointInstancers' prototypes. Read once for all the rules."""
    if scene not in _SURVEYS:
        _SURVEYS[scene] = _read(scene)
    return _SURVEYS[scene]


def source_path(prim: Usd.Prim) -> str:
    """The same for every instance of one prim."""
    source = prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim
    return str(source.GetPath().pathString)


def time_codes(scene: Scene, *attributes: Any) -> list[float]:
    """Every sample of these attributes; the stage's start if there is none."""
    if not scene.clock.keyed:
        return [scene.clock.start]
    varying = [each for each in attributes if each and each.ValueMightBeTimeVarying()]
    codes = {code + scene.clock.margin for each in varying for code in each.GetTimeSamples()}
    return sorted(codes) or [scene.clock.start]


def lost_targets(relationship: Any) -> list[str]:
    """The authored targets that composition dropped, as their own layer spells them."""
    authored: list[Any] = []
    for spec in relationship.GetPropertyStack():
        if not spec.HasInfo("targetPaths"):
            continue
        edits = spec.GetInfo("targetPaths")
        authored += edits.GetAppliedItems()
        # What weaker layers say has then been replaced or removed on purpose.
        if edits.isExplicit or edits.deletedItems:
            break
    # Composition renames a target's ancestors, so only the number of survivors is certain.
    kept = relationship.GetTargets()
    if len(kept) >= len({path.name for path in authored}):
        return []
    names = {path.name for path in kept}
    return [str(path) for path in dict.fromkeys(authored) if path.name not in names]


def _read(scene: Scene) -> list[AuthoredPrim]:
    entries: dict[str, AuthoredPrim] = {}
    instanced = bool(scene.stage.GetPrototypes())
    for layout in (scene.layout, *scene.layout.prototypes.values()):
        for path, node in layout.nodes.items():
            source = source_path(node.prim) if instanced else path
            if source not in entries:
                part = layout.part_of(node)
                shaped = part
                is_undrawn = part is None or part.shape is EMPTY
                if is_undrawn and (node.type == "Mesh" or node.type in DIMENSIONS):
                    shaped = node.as_part()  # It is a proxy or a guide, or has no area.
                shape = shaped.shape.cage if shaped else EMPTY
                entries[source] = AuthoredPrim(node, part, node.names, shape)
    return list(entries.values())


class Faults:
    """Gathers a rule's faults into one measurement for each subject."""

    def __init__(self) -> None:
        self._by_subject: dict[str, dict[str, str]] = {}

    def add(self, subject: str, *faults: Fault) -> None:
        for code, message in faults:
            self._by_subject.setdefault(subject, {}).setdefault(message.rstrip("."), code)

    def outcome(self, inspected: int) -> Outcome:
        measurements = []
        for subject, faults in self._by_subject.items():
            messages = list(faults)
            text = ". It also ".join(messages[:_MOST_IN_A_MESSAGE])
            if rest := len(messages[_MOST_IN_A_MESSAGE:]):
                text += f". It has {wording.counted(rest, 'more fault')}"
            # Subjects fold into one line only when they have the same kinds of fault.
            measurements.append(failed(subject, "+".join(sorted(set(faults.values()))), text))
        return Outcome(measurements, inspected=max(inspected, len(measurements)))
