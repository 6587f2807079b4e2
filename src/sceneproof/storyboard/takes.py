"""One drawing of a shot, as files. A take is never changed or replaced."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Literal

from sceneproof.basics.formats import read_record
from sceneproof.builder.edit.state import RESTORE, WORLD_FORMAT, WorldRecord, WorldState
from sceneproof.builder.observe.inputs import Point
from sceneproof.storyboard.board import FOLDER, Panel

SHOT, SCENE, PANEL, LABELLED = "shot.usda", "scene.usda", "panel.png", "labelled.png"
FACTS = "take.json"


class ShotObject(WorldRecord):
    """One object, as measured at the shot's time. The stage's axes, in metres."""

    place: str | None
    """Where in the picture it is; None out of frame."""
    pixels: int
    center: Point
    axes: tuple[Point, Point, Point]
    shape: str
    """A digest of where its parts are."""
    colors: list[str]
    """Of its materials, from the largest part to the smallest."""


class Take(WorldRecord):
    sceneproof: Literal[2] = 2
    staging: WorldState
    figures: dict[str, ShotObject]


def read_take(panel: Panel, world: Path) -> Take:
    return read_record(world / panel.folder / FACTS, Take, RESTORE, WORLD_FORMAT)


def panel_state(panel: Panel, world: Path) -> WorldState:
    """With what redraws of earlier shots have changed since."""
    return panel.carried or read_take(panel, world).staging


def next_take(name: str, world: Path) -> int:
    """Past those that a rewind left behind."""
    return next(n for n in itertools.count(1) if not (world / FOLDER / name / f"take-{n}").exists())
