"""Loads set out in patterns on a bare floor, about the origin."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sceneproof.builder.edit.solids import Solid, heading
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.collision.sweeping import DOWN, UP
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import START_CLEARANCE


def grid(loads: Sequence[Load], run: Floats, columns: int, gap: float) -> list[Load]:
    """Rows go along `run`, the first in front. One row packs unlike things by their own widths."""
    back = np.cross(UP, run)
    widths = np.array([load.lead.width(run) for load in loads])
    if columns < len(loads):
        widths[:] = widths.max()
    across = np.cumsum(widths[:columns] + gap) - widths[:columns] / 2
    depth = max(load.lead.width(back) for load in loads) + gap
    return [
        _at(load, run, across[number % columns], depth * (number // columns))
        for number, load in enumerate(loads)
    ]


def stack(loads: Sequence[Load]) -> list[Load]:
    done: list[Load] = []
    for load in loads:
        done.append(_set_down(load.standing((0, 0), 0), done[-2:]))
    return done


def tiers(count: int) -> list[int]:
    """How many are in each row of a pyramid, from the bottom."""
    width, rows = math.ceil((math.sqrt(8 * count + 1) - 1) / 2), []
    while count > 0:
        rows.append(min(width, count))
        count, width = count - width, width - 1
    return rows


def pyramid(loads: Sequence[Load], run: Floats, gap: float) -> list[Load]:
    """One deep. Each stands over the gap between two below."""
    pitch = max(load.lead.width(run) for load in loads) + gap
    rows, waiting = tiers(len(loads)), iter(loads)
    done: list[Load] = []
    below: list[Load] = []
    for tier, count in enumerate(rows):
        first = (rows[0] - tier - count) // 2 + tier / 2
        row = [_at(next(waiting), run, (first + each) * pitch, 0) for each in range(count)]
        below = [_set_down(load, below) for load in row]
        done += below
    return done


def ring(
    loads: Sequence[Load], radius: float, bearings: Sequence[float], middle: Floats, height: float
) -> list[Load]:
    return [
        load.standing(middle + heading(bearing)[:2] * radius, height)
        for load, bearing in zip(loads, bearings, strict=True)
    ]


def joined(loads: Sequence[Load]) -> Load:
    return Load({name: solid for load in loads for name, solid in load.members.items()}, True)


def _at(load: Load, run: Floats, across: float, behind: float) -> Load:
    back = np.cross(UP, run)
    shift = run * (across - load.lead.middle(run)) + back * (behind - load.lead.middle(back))
    return load.moved(shift + DOWN * load.bottom)


def _set_down(load: Load, below: Sequence[Load]) -> Load:
    if not below:
        return load
    others: Mapping[str, Solid] = joined(below).members
    load = load.moved(
        UP * (max(each.top for each in others.values()) + START_CLEARANCE - load.bottom)
    )
    stop = load.travel(DOWN, others)
    return load.moved(DOWN * stop.distance) if stop else load
