"""glTF, OBJ and STL deliveries as USD layers, made in memory."""

from dataclasses import dataclass

SUFFIXES = (".gltf", ".glb", ".obj", ".stl")


@dataclass(frozen=True)
class Convention:
    """What was agreed for files that state neither. None leaves the format's usual one."""

    meters_per_unit: float | None = None
    up: str | None = None
