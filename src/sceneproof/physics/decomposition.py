"""CoACD's approximate convex pieces, kept in the user's cache folder because they take seconds."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import numpy as np

from sceneproof.basics.errors import WriteError
from sceneproof.basics.files import write_whole
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.mesh import TriMesh

_SETTINGS = {"threshold": 0.03, "mcts_iterations": 40, "mcts_nodes": 10, "seed": 0}


def cache_folder() -> Path:
    if named := os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA"):
        return Path(named) / "sceneproof" / "convex"
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return Path.home() / usual / "sceneproof" / "convex"


def decomposed(mesh: TriMesh) -> list[Floats]:
    """The corners of each piece. Give the mesh's own coordinates, so that copies share a file."""
    import coacd

    points, triangles = mesh.points, mesh.triangles.astype(np.int64)
    recipe = json.dumps([_SETTINGS, metadata.version("coacd"), len(points)]).encode()
    key = hashlib.sha256(recipe + points.tobytes() + triangles.tobytes())
    path = cache_folder() / f"{key.hexdigest()}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        pieces = [np.array(each, dtype=np.float64).reshape(-1, 3) for each in stored["pieces"]]
        sound = all(len(each) >= 4 and np.isfinite(each).all() for each in pieces)
        if stored["sceneproof"] == 1 and pieces and sound:
            return pieces
    coacd.set_log_level("off")
    found = coacd.run_coacd(coacd.Mesh(points, triangles), **_SETTINGS)
    pieces = [np.array(corners) for corners, _ in found if len(corners) >= 4]
    record = {"sceneproof": 1, "pieces": [each.tolist() for each in pieces]}
    with suppress(WriteError):  # A cache that cannot be written only costs time.
        write_whole(path, json.dumps(record).encode())
    return pieces
