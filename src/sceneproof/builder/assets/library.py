"""A world's assets and floor textures, each stored once under a hash of its content."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.builder.assets.flaws import Flaw, flaws_of
from sceneproof.builder.assets.layer import KEY_LENGTH, AssetLayer


@dataclass(frozen=True)
class FloorTexture:
    image: bytes = field(repr=False)
    """A JPEG file in sRGB, which repeats."""
    size: float
    """The metres that its side covers."""
    roughness: float = 0.7
    note: str = ""
    """Why it is not what was asked for, if it is not. The agent is told."""


class Library:
    """Nothing in it changes or is removed, so any earlier step can be brought back."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._assets: dict[str, AssetLayer] = {}
        self._flaws: dict[str, list[Flaw]] = {}

    def add(self, asset: AssetLayer, recipe: Any = None) -> str:
        """Gives its key. The `recipe` of its parts is kept, so that a later Edit can amend it."""
        key = asset.key
        if not self.path(key).exists():
            asset.save(self.path(key))
        if recipe is not None:
            write_whole(self._json(key), json.dumps(recipe).encode())
        self._assets.setdefault(key, asset)
        return key

    def path(self, key: str) -> Path:
        """A USD file. Its images are in `textures/` beside it."""
        return self.folder / f"{key}.usdc"

    def asset(self, key: str) -> AssetLayer:
        """It is shared. To edit an asset, open its `path`."""
        if key not in self._assets:
            self._assets[key] = AssetLayer.open(self.path(key))
        return self._assets[key]

    def flaws(self, key: str) -> list[Flaw]:
        if key not in self._flaws:
            self._flaws[key] = flaws_of(self.asset(key))
        return self._flaws[key]

    def recipe(self, key: str) -> Any:
        """None for an asset that was not written in parts."""
        return json.loads(self._json(key).read_bytes()) if self._json(key).exists() else None

    def add_floor(self, floor: FloorTexture) -> str:
        facts = json.dumps({"size": floor.size, "roughness": floor.roughness}).encode()
        key = hashlib.sha256(floor.image + facts).hexdigest()[:KEY_LENGTH]
        write_whole(self.folder / f"{key}.jpg", floor.image)
        write_whole(self._json(key), facts)
        return key

    def floor(self, key: str) -> FloorTexture:
        path = self.folder / f"{key}.jpg"
        try:
            facts = json.loads(self._json(key).read_bytes())
            return FloorTexture(path.read_bytes(), float(facts["size"]), float(facts["roughness"]))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"the floor {path} is missing or damaged. Restore it.") from error

    def _json(self, key: str) -> Path:
        return self.folder / f"{key}.json"
