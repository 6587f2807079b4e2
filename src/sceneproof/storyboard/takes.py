"""One drawing of a shot, as files. A take is never changed or replaced."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Literal

from sceneproof.basics.errors import InputError
from sceneproof.basics.formats import read_record
from sceneproof.builder.state import Point, Record, State
from sceneproof.scene.bundle import read_bundle
from sceneproof.scene.scene import Scene
from sceneproof.storyboard.board import FOLDER, Panel

SHOT, SCENE, PANEL, LABELLED = "shot.usda", "scene.usda", "panel.png", "labelled.png"
FACTS = "take.json"


class ShotObject(Record):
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


class Take(Record):
    sceneproof: Literal[1] = 1
    staging: State
    figures: dict[str, ShotObject]


def read_take(panel: Panel, world: Path) -> Take:
    return read_record(world / panel.folder / FACTS, Take, "Restore it from a copy of the world")


def open_scene(path: Path) -> Scene:
    bundle = read_bundle(path, path.parent)
    if bundle.stage is None:
        raise InputError(f"{path} cannot be opened. Restore the world from a copy.")
    return Scene(bundle, bundle.stage)


def staging_of(panel: Panel, world: Path) -> State:
    """With what redraws of earlier shots have changed since."""
    return panel.carried or read_take(panel, world).staging


def next_take(name: str, world: Path) -> int:
    """Past those that a rewind left behind."""
    return next(n for n in itertools.count(1) if not (world / FOLDER / name / f"take-{n}").exists())
