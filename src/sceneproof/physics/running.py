"""A world's motion, simulated again with finer colliders until every contact is a true one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.geometry.arrays import Floats
from sceneproof.physics.lumps import Faceted
from sceneproof.physics.world import FRICTION, MissingEngine, PhysicsWorld

if TYPE_CHECKING:
    from sceneproof.physics.audit import SpuriousContact
    from sceneproof.physics.engine import Engine

SAMPLE = 0.004
"""Seconds from one sample of the motion to the next."""
_MOST_ROUNDS = 6
_USUAL_SIZE = 0.05
_WINDOW = 25
_AT_REST = 4e-4
"""Settling ends once a window of samples shows far less motion than a surviving nudge would."""

Overlaps = dict[tuple[int, int], float]
"""The depth of each pair of colliders in each other."""


@dataclass
class Trajectory:
    times: Floats
    places: Floats
    """(times, bodies, 3): each centre of mass."""
    turns: Floats
    """(times, bodies, 4): each body's turn since the start, as x, y, z, w."""
    phantoms: list[SpuriousContact]
    """The contacts that no finer collider could set right."""
    touches: dict[tuple[int, int], float]
    sunk: Overlaps
    jammed: Overlaps
    """What easing apart could not undo."""
    engine: Engine
    """As the run left it."""


def run(
    world: PhysicsWorld, seconds: float, step: float, accuracy: float, settling: bool
) -> Trajectory:
    """`step` suits things 50 mm and up.

    A settling undoes overlaps before time starts, and ends once all is at rest.
    """
    sizes = [np.ptp(body.box, axis=0).max() for body in world.bodies if body.animation is None]
    smallest = min((float(size) for size in sizes if size > 0), default=_USUAL_SIZE)
    step *= min(max(math.sqrt(smallest / _USUAL_SIZE), 0.1), 1.0)
    accuracy = min(accuracy, smallest / 200)
    with quiet_engine():
        for _ in range(2 * _MOST_ROUNDS):
            if not _refine(_attempt(world, 0.0, step, accuracy, False).phantoms):
                break
        for remaining in reversed(range(_MOST_ROUNDS)):
            motion = _attempt(world, seconds, step, accuracy, settling)
            if not (remaining and _refine(motion.phantoms)):
                break
    _note_finishes(world, motion)
    return motion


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


def _refine(phantoms: list[SpuriousContact]) -> bool:
    boxes: dict[Faceted, list[Floats]] = {}
    for each in phantoms:
        boxes.setdefault(each.lump, []).append(each.near)
    return sum(lump.refine(np.array(near)) for lump, near in boxes.items()) > 0


def _attempt(
    world: PhysicsWorld, seconds: float, step: float, accuracy: float, settling: bool
) -> Trajectory:
    from sceneproof.physics.audit import ContactAudit
    from sceneproof.physics.engine import Engine
    from sceneproof.physics.model import EngineModel

    times = np.linspace(0, seconds, math.ceil(seconds / SAMPLE - 1e-9) + 1)
    interval = float(times[1]) if len(times) > 1 else SAMPLE
    steps = math.ceil(interval / step - 1e-9)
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
    places, turns = (np.empty((len(times), len(model.ids), width)) for width in (3, 4))
    for sample in range(len(times)):
        places[sample], turns[sample] = engine.poses()
        if settling and sample >= 3 * _WINDOW and sample % _WINDOW == 0:
            recent = slice(sample - _WINDOW, sample + 1)
            shifts, swings = (np.ptp(each[recent], axis=0).max(1) for each in (places, turns))
            if (shifts + engine.sizes * swings).max() < _AT_REST * accuracy / seconds:
                places[sample:], turns[sample:] = places[sample], turns[sample]
                break
        for substep in range(steps if sample < len(times) - 1 else 0):
            engine.advance(first=not (sample or substep))
            audit.inspect()
            engine.look()
        engine.require_sound()
    return Trajectory(times, places, turns, audit.phantoms, audit.touches, sunk, jammed, engine)


def _note_finishes(world: PhysicsWorld, motion: Trajectory) -> None:
    """Only of surfaces that met: the friction of the others decided nothing."""
    for pair in motion.touches:
        sides = [world.colliders[number] for number in pair]
        for noun, usual, values in (
            ("friction", FRICTION, [(c.finish.static, c.finish.dynamic) for c in sides]),
            ("restitution", 0, [(c.finish.restitution,) for c in sides]),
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
            if any(isinstance(lump, Faceted) and lump.decomposed for lump in side.lumps):
                world.assumed.add("CoACD's convex pieces stand for the mesh", side.name)
