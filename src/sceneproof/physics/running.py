"""A world's motion, simulated again with finer colliders until every contact is a true one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.physics.lumps import Faceted
from sceneproof.physics.world import MissingEngine, World

if TYPE_CHECKING:
    from sceneproof.physics.audit import Phantom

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
class Motion:
    times: Floats
    places: Floats
    """(times, bodies, 3): each centre of mass."""
    turns: Floats
    """(times, bodies, 4): each body's turn since the start, as x, y, z, w."""
    phantoms: list[Phantom]
    """The contacts that no finer collider could set right."""
    touches: dict[tuple[int, int], float]
    sunk: Overlaps
    jammed: Overlaps
    """What easing apart could not undo."""
    engine: str = ""


def run(world: World, seconds: float, step: float, accuracy: float, ease: bool) -> Motion:
    """`step` suits things 50 mm and up. With `ease`, overlaps are undone before time starts."""
    sizes = [np.ptp(body.box, axis=0).max() for body in world.bodies if body.animation is None]
    smallest = min((float(size) for size in sizes if size > 0), default=_USUAL_SIZE)
    step *= min(max(math.sqrt(smallest / _USUAL_SIZE), 0.1), 1.0)
    accuracy = min(accuracy, smallest / 200)
    with _engine():
        for _ in range(2 * _MOST_ROUNDS):
            if not _refine(_attempt(world, 0.0, step, accuracy, False).phantoms):
                break
        for remaining in reversed(range(_MOST_ROUNDS)):
            motion = _attempt(world, seconds, step, accuracy, ease)
            if not (remaining and _refine(motion.phantoms)):
                break
    _note_finishes(world, motion)
    return motion


@contextmanager
def _engine() -> Iterator[None]:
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


def _refine(phantoms: list[Phantom]) -> bool:
    boxes: dict[Faceted, list[Floats]] = {}
    for each in phantoms:
        boxes.setdefault(each.lump, []).append(each.near)
    return sum(lump.refine(np.array(near)) for lump, near in boxes.items()) > 0


def _attempt(world: World, seconds: float, step: float, accuracy: float, ease: bool) -> Motion:
    import mujoco

    from sceneproof.physics.audit import Audit
    from sceneproof.physics.engine import Engine
    from sceneproof.physics.model import Model

    times = np.linspace(0, seconds, math.ceil(seconds / SAMPLE - 1e-9) + 1)
    interval = float(times[1]) if len(times) > 1 else SAMPLE
    steps = math.ceil(interval / step - 1e-9)
    model = Model(world, interval / steps, accuracy)
    engine = Engine(model)
    data, audit = engine.data, Audit(engine, accuracy)

    def overlaps() -> Overlaps:
        pairs = np.sort(model.collider_of[data.contact.geom], axis=1).tolist()
        found = sorted(zip((-data.contact.dist).tolist(), pairs, strict=True))
        return {(a, b): d for d, (a, b) in found if d > accuracy and (a, b) not in world.filtered}

    audit.inspect(pressed=False)
    sunk = overlaps()
    if ease:
        engine.ease_apart(accuracy / 10)
    jammed = overlaps()
    engine.launch()
    radii = np.array([np.linalg.norm(np.ptp(body.box, axis=0)) for body in world.bodies])
    places, turns = (np.empty((len(times), len(model.ids), width)) for width in (3, 4))
    for sample in range(len(times)):
        places[sample], turns[sample] = data.xpos[model.ids], data.xquat[model.ids]
        if ease and sample >= 3 * _WINDOW and sample % _WINDOW == 0:
            recent = slice(sample - _WINDOW, sample + 1)
            stirs = np.ptp(places[recent], axis=0).max(1) + radii * np.ptp(
                turns[recent], axis=0
            ).max(1)
            if stirs.max() < _AT_REST * accuracy / seconds:
                places[sample:], turns[sample:] = places[sample], turns[sample]
                break
        for substep in range(steps if sample < len(times) - 1 else 0):
            engine.advance(first=not (sample or substep))
            audit.inspect()
            engine.look()
        engine.require_sound()
    name = f"MuJoCo {mujoco.__version__}, in steps of {wording.number(model.step * 1000, 2)} ms"
    turns = np.roll(turns, -1, axis=2)
    return Motion(times, places, turns, audit.phantoms, audit.touches, sunk, jammed, name)


def _note_finishes(world: World, motion: Motion) -> None:
    """Only of surfaces that met: the friction of the others decided nothing."""
    from sceneproof.physics.contacts import FRICTION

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
