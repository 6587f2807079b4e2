"""Scenes to read, and USD's own answers about them."""

import numpy as np
from pxr import Usd, UsdGeom
from support import write_scene

from sceneproof.acceptance.opening import load_scene
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.motion.track import Track
from sceneproof.scene.shapes import Form

TRIANGLE = "int[] faceVertexCounts = [3]\nint[] faceVertexIndices = [0, 1, 2]\n"


def read(folder, body, seconds=2, **stage):
    return load_scene(write_scene(folder / "scene.usda", body, seconds=seconds, **stage), None)


def moments(scene, count=25):
    """Random times, and some that are likely to be keys."""
    duration = scene.clock.duration
    return [*np.random.default_rng(0).uniform(0, duration, count), *np.linspace(0, duration, 9)]


def world_matrix(scene, path, time):
    """In metres."""
    cache = UsdGeom.XformCache(Usd.TimeCode(scene.clock.code(time)))
    matrix = np.array(cache.GetLocalToWorldTransform(scene.stage.GetPrimAtPath(path)))
    return matrix @ np.diag([*[scene.meters_per_unit] * 3, 1])


def places(part, time):
    return transform(part.shape.points_at(time), part.pose.at(time))


def track_of(part, scene):
    source = part.shape.points_at(0.0) if isinstance(part.shape, Form) else part.shape
    return Track(source, part.pose, scene.clock.whole)


def array(values):
    """A NumPy array as usda writes an array of tuples."""
    return str([tuple(row) if isinstance(row, list) else row for row in values.tolist()])


def sampled(declaration, values):
    """`values` by time code."""
    written = (array(each) if isinstance(each, np.ndarray) else each for each in values.values())
    samples = ", ".join(f"{code}: {each}" for code, each in zip(values, written, strict=True))
    return f"{declaration}.timeSamples = {{{samples}}}\n"


def unit_quaternions(rng, count):
    quaternions = rng.normal(size=(count, 4))
    return quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True)
