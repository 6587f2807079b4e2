"""A scene that Blender exported, against Blender's own evaluated geometry.

scripts/export_blender_scene.py writes both.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from sceneproof.acceptance.opening import load_scene
from sceneproof.geometry.body import Piece
from sceneproof.geometry.distance import closest_points
from sceneproof.scene.placement import boxes_of, surface_of

FOLDER = Path(__file__).parent / "blender"
FRAMES = json.loads((FOLDER / "figures.json").read_text(encoding="utf-8"))
MOMENTS = [("default", "1", name) for name in FRAMES["1"]]
MOMENTS += [("animated", frame, "Arm") for frame in FRAMES]


@pytest.fixture(scope="module")
def scenes():
    return {name: load_scene(FOLDER / f"{name}.usdc", None) for name in ("default", "animated")}


def differences(scene, frame, name):
    """The greatest, in metres: of the box's sides, and of Blender's points from the surface."""
    time, wanted = (int(frame) - 1) / 24, FRAMES[frame][name]
    part = next(part for part in scene.layout.parts if f"/{name}/" in part.path)
    points, piece = np.array(wanted["points"]), Piece(*surface_of(part, time, 4e-4))
    gaps = np.linalg.norm(closest_points(piece, points)[:, :3] - points, axis=1)
    return np.abs(boxes_of([part], time)[0] - wanted["box"]).max(), gaps.max()


@pytest.mark.parametrize(("export", "frame", "name"), MOMENTS)
def test_it_agrees_with_blender_within_a_millimetre(scenes, export, frame, name):
    assert max(differences(scenes[export], frame, name)) < 1e-3
