"""The walk over a stage that is open in this process, whose layers need not be saved."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from pxr import Sdf, Usd

from sceneproof.scene.files.dependencies import DependencyWalk, PendingRequest
from sceneproof.scene.files.integrity import differs_from_its_file
from sceneproof.scene.files.locations import Location


class StageWalk(DependencyWalk):
    """Reads each layer as it is in memory, and never reloads or edits one.

    An anonymous layer is located in the working directory, where USD starts its relative paths.
    """

    def __init__(self, stage: Usd.Stage, root: Path | None, libraries: Sequence[Path]) -> None:
        self._stage = stage
        self._anonymous: dict[str, Location] = {}
        """By identifier."""
        self._fileless: dict[Location, Sdf.Layer] = {}
        self._held: dict[Location, Sdf.Layer] = {}
        """The layers that were open before the walk, which may differ from their files."""
        scene = self._locate(stage.GetRootLayer()).file
        super().__init__(scene, root or scene.parent.resolve(), libraries)
        if (session := stage.GetSessionLayer()) and not session.empty:
            self.session = self._locate(session)
            self._walk_from(self.session, stage.GetRootLayer().expressionVariables)
        self.withheld.update(muted := stage.GetMutedLayers())
        self.unsaved = {
            self.name_of(location): self._digest(layer)
            for location, layer in self._held.items()
            if location in self._fileless or differs_from_its_file(layer)
        }
        self.unsaved |= {f"muted:{self.name_of(self.location_of(each))}": "" for each in muted}

    def location_of(self, identifier: str) -> Location:
        return self._anonymous.get(identifier) or super().location_of(identifier)

    def name_of(self, location: Location) -> str:
        return location.name if location in self._anonymous.values() else super().name_of(location)

    def changed(self) -> list[str]:
        """Layers that were edited in memory since the walk count too."""
        edited = [
            name
            for location, layer in self.layers.items()
            if ((name := self.name_of(location)) in self.unsaved or layer.dirty)
            and self._digest(layer) != self.unsaved.get(name)
        ]
        return [*super().changed(), *edited]

    def _locate(self, layer: Sdf.Layer) -> Location:
        if layer.anonymous and layer.identifier not in self._anonymous:
            name = f"anon{len(self._anonymous) or ''}:{Path(layer.GetDisplayName()).name}"
            self._anonymous[layer.identifier] = Location(Path.cwd() / name)
        location = self.location_of(layer.identifier)
        if layer.anonymous or not location.file.exists():
            self._fileless[location] = layer
        return location

    def _follow_path(self, pending: PendingRequest, path: str) -> None:
        if Sdf.Layer.IsAnonymousLayerIdentifier(path) and (layer := Sdf.Layer.Find(path)):
            self._take(self._locate(layer), pending)
        else:
            super()._follow_path(pending, path)

    def _admit(self, location: Location, pending: PendingRequest) -> bool:
        return location in self._fileless or super()._admit(location, pending)

    def _open(self, location: Location, pending: PendingRequest) -> Sdf.Layer | None:
        layer = self._fileless.get(location) or Sdf.Layer.Find(location.identifier)
        if layer and location not in self.layers:
            # `Find` gives only a weak handle.
            self.layers[location] = self._held[location] = Sdf.Layer.FindOrOpen(layer.identifier)
        return super()._open(location, pending)

    def _must_be_portable(self, requester: Location) -> bool:
        """An anonymous layer has no folder, so it can only name a file by an absolute path."""
        return requester not in self._anonymous.values()

    def _digest(self, layer: Sdf.Layer) -> str:
        text = layer.ExportToString()
        for identifier, location in self._anonymous.items():  # An identifier holds an address.
            text = text.replace(identifier, location.name)
        return hashlib.sha256(text.encode()).hexdigest()
