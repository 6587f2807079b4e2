"""Any USD, glTF or OBJ file as an asset."""

from pathlib import Path
from typing import get_args

import numpy as np

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError, LimitError
from sceneproof.builder.assets.asset import Asset, Origin
from sceneproof.builder.assets.files.foreign import FOREIGN_SUFFIXES, MOST_TRIANGLES, read_foreign
from sceneproof.builder.assets.files.saving import ORIGIN_KEY
from sceneproof.builder.assets.files.usd import USD_SUFFIXES, Y_TO_Z, drawn, open_usd
from sceneproof.scene.diagnostics import cause

SUFFIXES = (*USD_SUFFIXES, *FOREIGN_SUFFIXES)


def load_asset(path: Path, root: Path | None = None) -> Asset:
    """In metres with Z up. It may use files within `root`, by default its own folder."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        kinds = wording.listing(SUFFIXES, most=len(SUFFIXES), joiner="or")
        raise InputError(f"{path.name} is not an asset. Give a {kinds} file.")
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    if suffix in USD_SUFFIXES:
        return _read_usd(path, root)
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {cause(error)}.") from error
    return read_foreign(data, path.name, (path.parent, root or path.parent))


def _read_usd(path: Path, root: Path | None) -> Asset:
    scene = open_usd(path, root)
    upright = np.eye(4) if scene.up == 2 else Y_TO_Z
    placed = [(mesh, part.pose.at(0.0)) for part, meshes in drawn(scene) for mesh in meshes]
    if sum(len(mesh.triangles) for mesh, _ in placed) > MOST_TRIANGLES:
        raise LimitError(f"{path.name} has over {MOST_TRIANGLES:,} triangles. Simplify it.")
    default = scene.stage.GetDefaultPrim()
    saved = default.GetCustomDataByKey(ORIGIN_KEY) if default else None
    origin: Origin = next((each for each in get_args(Origin) if each == saved), "library")
    return Asset(tuple(mesh.moved(matrix @ upright) for mesh, matrix in placed), origin)
