"""The rule that a body's inertia and centre of mass fit its size and mass."""

import math

import numpy as np

from sceneproof.basics import wording
from sceneproof.checks.delivery.physics.base import (
    Found,
    Rig,
    axes_of,
    box_around,
    outcome_of,
    size_of_box,
)
from sceneproof.checks.delivery.physics.values import is_possible
from sceneproof.checks.outcome import Outcome, rule
from sceneproof.geometry.arrays import lengths
from sceneproof.geometry.boxes import box_gaps, corners, diagonal, transform
from sceneproof.scene.kinematics import Untranslatable
from sceneproof.scene.layout import Node
from sceneproof.scene.scene import Scene

_OUTSIDE_SHARE = 0.25
"""Of the longest side of a body's box: how far outside it the centre of mass may lie."""
_MOST_SPREAD = 1.5
"""Of the distance to the box's farthest corner. Over 1 is impossible, unless parts are undrawn."""
_LEAST_SPREAD = 0.04
"""Of the box's diagonal. A solid box has 0.29."""


@rule("delivery.masses", "Inertias and centres of mass fit each body's size and mass")
def check_masses(scene: Scene) -> Outcome:
    """Fails on an authored centre of mass or inertia that does not fit what is drawn or collides.

    The centre may lie outside the body's box by a quarter of its longest side. The mass and inertia
    say how far the mass lies from that centre: at most 1.5 times as far as the box reaches, and at
    least 4% of its diagonal. Bodies that fixed joints make one are given the box of them all. A
    frame, which has no geometry, passes, and so does too small an inertia on a welded body.
    """
    return outcome_of(scene, lambda rig: len(_weighed(rig)), _misfits)


def _weighed(rig: Rig) -> list[Node]:
    names = {"physics:centerOfMass", "physics:diagonalInertia"}
    return [x for x in rig.prims if not names.isdisjoint(x.names) and rig.body_at(x.path)]


def _misfits(rig: Rig) -> Found:
    for node in _weighed(rig):
        try:
            yield from _misfits_of(node, rig)
        except Untranslatable:
            continue  # Its values are invalid, which `delivery.physics` reports, or give no mass.


def _misfits_of(node: Node, rig: Rig) -> Found:
    body = rig.body_at(node.path) or ""
    own = [
        x for x in rig.geometry([body]) if f"{x.instancer or x.path}/".startswith(f"{node.path}/")
    ]
    if not own or rig.is_kinematic(body):
        return
    pose = rig.scene.layout.nodes[node.path].pose
    axes, matrix = axes_of(pose), pose.at(0.0)
    small, box = box_around(own, axes), box_around(rig.geometry(rig.welds[body]), axes)
    centre, spans = small.mean(axis=0), f"it spans {size_of_box(small)}"
    if (authored := rig.vector(node.prim, "centerOfMass")) is not None:
        centre = transform(authored[None], matrix @ axes)[0]
        gap = float(box_gaps(box[None], np.array([centre, centre]))[0])
        if gap > _OUTSIDE_SHARE * (box[1] - box[0]).max():
            fact = f"has its centre of mass {wording.length(round(gap, 4))} outside its geometry"
            fix = "Check the units and frame of its centerOfMass"
            yield node.path, ("centre", f"{fact}: {spans}. {fix}")
            centre = small.mean(axis=0)
    mass, moments = rig.amount(node.prim, "mass"), rig.vector(node.prim, "diagonalInertia")
    if moments is None or not is_possible(moments):
        return
    if not (mass := mass or (node.path == body and _computed_mass(body, rig))):
        return
    spread = math.sqrt(moments.sum() / 2 / mass) * rig.metres  # The RMS distance from the centre.
    is_large = spread > _MOST_SPREAD * lengths(corners(box) - centre).max()
    is_small = spread < _LEAST_SPREAD * diagonal(small) and rig.welds[body][0] == body
    if is_large or is_small:
        size, kilograms = "large" if is_large else "small", wording.number(mass * rig.kilograms)
        distance = wording.length(float(f"{spread:.3g}"))
        fact = f"has too {size} an inertia: it puts {kilograms} kg about {distance} from its centre"
        fix = "Correct its mass or diagonalInertia, or remove that to have it computed"
        yield node.path, (f"{size}-inertia", f"{fact}, and {spans}. {fix}")


def _computed_mass(body: str, rig: Rig) -> float:
    """From its colliders' masses and densities, in the stage's unit."""
    from sceneproof.physics.masses import AS_SCHEMA, BodyMasses

    masses = BodyMasses(rig.scene, AS_SCHEMA)
    masses.bodies, masses.members = rig.bodies, {body: rig.solid[body]}
    return masses.mass_of(rig.bodies[body]) / rig.kilograms if rig.solid[body] else 0.0
