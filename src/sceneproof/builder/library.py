"""A world's assets and floor textures, each stored once under a hash of its content."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.basics.formats import FORMAT, read_record
from sceneproof.builder.assets import Asset, Flaw, FloorTexture, flaws_of, load_asset, save_asset
from sceneproof.builder.delivery.record import Delivery
from sceneproof.builder.space.solids import Solid
from sceneproof.builder.state import Item
from sceneproof.geometry.mesh import TriMesh

_KEY_LENGTH = 16


@dataclass(frozen=True, eq=False)
class _Loaded:
    asset: Asset

    @cached_property
    def meshes(self) -> list[TriMesh]:
        return [TriMesh(mesh.points, mesh.triangles) for mesh in self.asset.meshes]

    @cached_property
    def flaws(self) -> list[Flaw]:
        return flaws_of(self.asset)


class Library:
    """Nothing in it changes or is removed, so any earlier step can be brought back."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._loaded: dict[str, _Loaded] = {}
        self._deliveries: dict[str, Delivery] = {}

    def add(self, asset: Asset, parts: Any = None) -> str:
        """Gives its key. `parts` are kept so that a later Edit can add to them."""
        key = _key_of(asset)
        if not self.path(key).exists():
            save_asset(asset, self.path(key))
        if parts is not None:
            write_whole(self._recipe(key), json.dumps(parts).encode())
        return key

    def path(self, key: str) -> Path:
        """A USD file. Its images are in `textures/` beside it."""
        return self.folder / f"{key}.usdc"

    def asset(self, key: str) -> Asset:
        """As read from its file, so that every process measures the same points."""
        return self._entry(key).asset

    def flaws(self, key: str) -> list[Flaw]:
        return self._entry(key).flaws

    def parts(self, key: str) -> Any:
        """None for an asset that was not written in parts."""
        return json.loads(self._recipe(key).read_bytes()) if self.has_parts(key) else None

    def has_parts(self, key: str) -> bool:
        return self._recipe(key).exists()

    def solid(self, item: Item) -> Solid:
        return Solid(self._entry(item.asset).meshes, item)

    def add_floor(self, floor: FloorTexture) -> str:
        facts = json.dumps({"size": floor.size, "roughness": floor.roughness}).encode()
        key = hashlib.sha256(floor.image + facts).hexdigest()[:_KEY_LENGTH]
        write_whole(self.folder / f"{key}.jpg", floor.image)
        write_whole(self.folder / f"{key}.json", facts)
        return key

    def floor(self, key: str) -> FloorTexture:
        path = self.folder / f"{key}.jpg"
        try:
            facts = json.loads(path.with_suffix(".json").read_bytes())
            return FloorTexture(path.read_bytes(), float(facts["size"]), float(facts["roughness"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"the floor {path} is missing or damaged. Restore it.") from error

    def add_delivery(self, key: str, delivery: Delivery, root: Path) -> None:
        """With copies of its files, which lie in `root`."""
        for name in delivery.files:
            write_whole(self.folder / key / name, (root / name).read_bytes())
        record = delivery.model_dump(mode="json", exclude_defaults=True)
        write_whole(
            self.folder / f"{key}.json", json.dumps({"sceneproof": FORMAT} | record).encode()
        )

    def delivery(self, key: str) -> Delivery:
        if key not in self._deliveries:
            path = self.folder / f"{key}.json"
            self._deliveries[key] = read_record(path, Delivery, "Restore it")
        return self._deliveries[key]

    def delivered_files(self, key: str) -> dict[str, Path]:
        """The copies, by their paths from the delivery's root."""
        files = {name: self.folder / key / name for name in self.delivery(key).files}
        for path in (path for path in files.values() if not path.is_file()):
            raise InputError(f"{path} is missing. Restore it from the delivery.")
        return files

    def delivered_scene(self, key: str) -> Path:
        return self.delivered_files(key)[self.delivery(key).scene]

    def _recipe(self, key: str) -> Path:
        return self.path(key).with_suffix(".json")

    def _entry(self, key: str) -> _Loaded:
        if key not in self._loaded:
            self._loaded[key] = _Loaded(load_asset(self.path(key)))
        return self._loaded[key]


def _key_of(asset: Asset) -> str:
    digest = hashlib.sha256(asset.origin.encode())
    for mesh in asset.meshes:
        digest.update(repr((mesh.name, mesh.material)).encode() + (mesh.material.image or b""))
        for array in (mesh.points, mesh.triangles, mesh.normals, mesh.uvs, mesh.colors):
            if array is not None:
                digest.update((np.round(array, 6) + 0.0).tobytes())
    return digest.hexdigest()[:_KEY_LENGTH]
