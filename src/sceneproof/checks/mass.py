"""What rigid bodies weigh."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field, WithJsonSchema

from sceneproof.basics import quantities, wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, failed, undecided
from sceneproof.scene.expressions import lineage
from sceneproof.scene.kinematics import InvalidPhysics, KinematicTree, Untranslatable
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.physics.masses import BodyMasses

Kilograms = Annotated[
    float,
    Field(ge=0),
    BeforeValidator(quantities.MASS.read),
    WithJsonSchema({"type": ["number", "string"]}),
]
_ROUNDING = 1e-6
"""Relative. USD holds masses and sizes in single precision."""


class Mass(Check):
    """The mass that an engine would use is within limits.

    That is a rigid body's `physics:mass`, else the sum over its colliders: each one's own mass, or
    its volume at its density, its body's, its material's or 1000 kg/m³. A value counts only where
    its schema is applied. Where engines would weigh it differently, it must hold for each.

    A link is weighed without the links nested in it. Any other prim gives the total of the rigid
    bodies beneath it, and so does a link that is an asset's root, unless its links match too.
    """

    kind, unit, measures = "mass", "kg", "the mass"
    reads = "prims"
    example = "select: /World/Crate_*, max: 25 kg"

    min: Kilograms | None = None
    """The least mass."""
    max: Kilograms | None = None
    """The greatest mass."""

    def validate_parameters(self) -> None:
        if not self.min and self.max is None:
            raise ValueError("give `min` above 0, `max`, or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        if self.hidden is not None or self.names_time:
            raise ValueError("a mass is the same hidden or shown, and at all times; leave that out")

    def sentence(self) -> str:
        return f"{self.select} weighs {self.wanted()}"

    def wanted(self) -> str:
        limits = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{word} {_kg(limit)}" for word, limit in limits if limit is not None)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        from sceneproof.physics.masses import MASS_RULES, BodyMasses

        scales = {rules: BodyMasses(job.scene, rules) for rules in MASS_RULES}
        tree, chosen = next(iter(scales.values())), {each.path for each in subjects}
        beneath: dict[str, list[str]] = {}
        for body in tree.bodies:
            for path in chosen.intersection(lineage(body)):
                beneath.setdefault(path, []).append(body)
        found = []
        for subject in subjects:
            bodies = beneath.get(subject.path, [])
            nested = bodies[1:] if subject.path in bodies else []
            if nested and not (_is_asset_root(subject, tree) and chosen.isdisjoint(nested)):
                job.note("Each link is weighed without the links that are nested in it.")
                bodies = bodies[:1]
            found.append(
                _unweighed(subject, bodies, tree) or self._weighed(subject, bodies, scales)
            )
        for note in tree.assumed.sentences():
            job.note(note)
        return found

    def _weighed(
        self, subject: Subject, bodies: list[str], scales: dict[str, BodyMasses]
    ) -> Measurement:
        try:
            masses = {
                rules: sum(each.mass_of(each.bodies[path]) for path in bodies)
                for rules, each in scales.items()
            }
        except Untranslatable as error:
            conclude = failed if isinstance(error, InvalidPhysics) else undecided
            return conclude(subject.path, "not-weighed", f"cannot be weighed: {error}")
        mass = next(iter(masses.values()))
        whole = f" in {len(bodies)} rigid bodies" * (len(bodies) > 1)
        holds: bool | None = (excess := self._excess(mass)) <= 0
        message = f"weighs {_kg(mass)}{whole} (wanted: {self.wanted()})"
        if holds and (others := [x for x in masses.items() if self._excess(x[1]) > 0]):
            holds, (rules, other) = None, others[0]
            message += f", but {_kg(other)} {rules}; author physics:mass on each rigid body"
        return Measurement(holds, mass, message, excess, code="mass", subject=subject.path)

    def _excess(self, mass: float) -> float:
        low, high = self.min or -math.inf, math.inf if self.max is None else self.max
        return max(low * (1 - _ROUNDING) - mass, mass - high * (1 + _ROUNDING))


def _is_asset_root(link: Subject, tree: KinematicTree) -> bool:
    is_model = link.prim.GetKind() not in ("", "subcomponent")
    is_top = tree.body_at(link.path.rpartition("/")[0]) is None
    return is_top and (is_model or link.prim == tree.scene.stage.GetDefaultPrim())


def _unweighed(subject: Subject, bodies: list[str], tree: KinematicTree) -> Measurement | None:
    layout = tree.scene.layout
    node = layout.nodes.get(subject.path)
    parts = layout.parts[node.start : node.stop] if node else []
    copies = (part for part in parts if part.instancer and not tree.body_at(part.instancer))
    if node is None or any(tree.collides(part.prim) for part in copies):
        message = "has copies of a PointInstancer, which UsdPhysics does not weigh"
        return undecided(subject.path, "not-weighed", f"{message}; use instanceable references")
    if bodies:
        return None
    if body := tree.body_at(subject.path):
        return failed(
            subject.path, "no-body", f"is only a part of the rigid body {body}; select that"
        )
    message = "has no rigid body, so no engine weighs it; apply PhysicsRigidBodyAPI, and enable it"
    return failed(subject.path, "no-body", message)


def _kg(mass: float) -> str:
    return f"{wording.number(mass, 6)} kg"
