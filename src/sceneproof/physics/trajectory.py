"""Simulates a world, and repeats the run with finer colliders until no contact is spurious."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.physics.components import MeshComponent
from sceneproof.physics.world import DEFAULT_FRICTION, MissingEngine, PhysicsWorld

if TYPE_CHECKING:
    from sceneproof.physics.audit import SpuriousContact
    from sceneproof.physics.engine import Engine

SAMPLE_INTERVAL = 0.004
"""Seconds from one sample of the motion to the next."""
_MOST_ROUNDS = 6
_USUAL_SIZE = 0.05
_WINDOW = 25
_AT_REST = 4e-4
"""Settling ends once a window of samples shows far less motion than a surviving nudge would."""

Overlaps = dict[tuple[int, int], float]
"""The penetration depth of each pair of colliders."""


@dataclass
class Trajectory:
    times: Floats
    positions: Floats
    """(times, bodies, 3): each centre of mass."""
    orientations: Floats
    """(times, bodies, 4): each body's turn since the start, as x, y, z, w."""
    spurious: list[SpuriousContact]
    """The contacts that no finer collider could set right."""
    touches: dict[tuple[int, int], float]
    """When each pair of colliders first pressed on each other."""
    sunk: Overlaps
    """The overlaps at the start."""
    jammed: Overlaps
    """The overlaps that remain after the bodies were eased apart."""
    engine: Engine
    """As the run left it."""


def run(
    world: PhysicsWorld, seconds: float, step: float, accuracy: float, settling: bool
) -> Trajectory:
    """`step` is the time step for bodies of 50 mm and up, and is shortened for smaller ones.

    A settling undoes overlaps before time starts, and ends once all is at rest.
    """
    sizes = [np.ptp(body.box, axis=0).max() for body in world.bodies if body.animation is None]
    smallest = min((float(size) for size in sizes if size > 0), default=_USUAL_SIZE)
    step *= min(max(math.sqrt(smallest / _USUAL_SIZE), 0.1), 1.0)
    accuracy = min(accuracy, smallest / 200)
    with quiet_engine():
        for _ in range(2 * _MOST_ROUNDS):
            if not _refine(_run_once(world, 0.0, step, accuracy, False).spurious):
                break
        for remaining in reversed(range(_MOST_ROUNDS)):
            trajectory = _run_once(world, seconds, step, accuracy, settling)
            if not (remaining and _refine(trajectory.spurious)):
                break
    _note_materials(world, trajectory)
    return trajectory


@contextmanager
def quiet_engine() -> Iterator[None]:
    """Around any use of MuJoCo. Raises `MissingEngine` without it."""
    try:
        import mujoco

        # By default MuJoCo prints its warnings, and writes a log into the working folder.
        before = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(lambda _: None)
        try:
            yield
        finally:
            mujoco.set_mju_user_warning(before)
    except ImportError as error:
        raise MissingEngine(error) from error


def _refine(spurious: list[SpuriousContact]) -> bool:
    boxes: dict[MeshComponent, list[Floats]] = {}
    for each in spurious:
        boxes.setdefault(each.component, []).append(each.near)
    return sum(component.refine(np.array(near)) for component, near in boxes.items()) > 0


def _run_once(
    world: PhysicsWorld, seconds: float, step: float, accuracy: float, settling: bool
) -> Trajectory:
    from sceneproof.physics.audit import ContactAudit
    from sceneproof.physics.engine import Engine
    from sceneproof.physics.model import EngineModel

    times = np.linspace(0, seconds, math.ceil(seconds / SAMPLE_INTERVAL - ROUNDOFF) + 1)
    interval = float(times[1]) if len(times) > 1 else SAMPLE_INTERVAL
    steps = math.ceil(interval / step - ROUNDOFF)
    model = EngineModel(world, interval / steps, accuracy)
    engine = Engine(model)
    data, audit = engine.data, ContactAudit(engine, accuracy)

    def overlaps() -> Overlaps:
        pairs = np.sort(model.collider_of[data.contact.geom], axis=1).tolist()
        found = sorted(zip((-data.contact.dist).tolist(), pairs, strict=True))
        return {(a, b): d for d, (a, b) in found if d > accuracy and (a, b) not in world.filtered}

    audit.inspect(pressed=False)
    sunk = overlaps()
    if settling:
        engine.ease_apart(accuracy / 10)
    jammed = overlaps()
    engine.launch()
    positions, orientations = (np.empty((len(times), len(model.ids), width)) for width in (3, 4))
    for sample in range(len(times)):
        positions[sample], orientations[sample] = engine.poses()
        if settling and sample >= 3 * _WINDOW and sample % _WINDOW == 0:
            recent = slice(sample - _WINDOW, sample + 1)
            shifts, swings = (
                np.ptp(each[recent], axis=0).max(1) for each in (positions, orientations)
            )
            if (shifts + engine.sizes * swings).max() < _AT_REST * accuracy / seconds:
                positions[sample:], orientations[sample:] = positions[sample], orientations[sample]
                break
        for substep in range(steps if sample < len(times) - 1 else 0):
            engine.advance(first=not (sample or substep))
            audit.inspect()
            engine.update()
        engine.require_stable()
    return Trajectory(
        times, positions, orientations, audit.spurious, audit.touches, sunk, jammed, engine
    )


def _note_materials(world: PhysicsWorld, trajectory: Trajectory) -> None:
    """Note the assumed friction and restitution, but only of surfaces that touched."""
    for pair in trajectory.touches:
        sides = [world.colliders[number] for number in pair]
        for noun, usual, values in (
            (
                "friction",
                DEFAULT_FRICTION,
                [(c.material.static, c.material.dynamic) for c in sides],
            ),
            ("restitution", 0, [(c.material.restitution,) for c in sides]),
        ):
            authored = [value for value in values if value[0] is not None]
            for side, value in zip(sides, values, strict=True):
                if not authored:
                    world.assumed.add(f"a {noun} of {usual}", side.name)
                elif value[0] is None:
                    world.assumed.add(f"the {noun} of the surface that it touches", side.name)
                elif len(set(authored)) > 1:
                    world.assumed.add(f"the mean {noun} where unlike surfaces meet", side.name)
        for side in sides:
            if any(
                isinstance(component, MeshComponent) and component.decomposed
                for component in side.components
            ):
                world.assumed.add("CoACD's convex pieces stand for the mesh", side.name)
