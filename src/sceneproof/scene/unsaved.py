"""The walk over a stage that is open in this process, whose layers need not be saved."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from pxr import Sdf, Tf, Usd

from sceneproof.scene.dependencies import PendingRequest, Walk
from sceneproof.scene.locations import Location


class StageWalk(Walk):
    """Reads each layer as it is in memory, and never reloads or edits one.

    An anonymous layer gets a place in the working directory, where USD starts its relative paths.
    """

    def __init__(self, stage: Usd.Stage, root: Path | None, libraries: Sequence[Path]) -> None:
        self._stage = stage
        self._anonymous: dict[str, Location] = {}
        """By identifier."""
        self._fileless: dict[Location, Sdf.Layer] = {}
        self._held: dict[Location, Sdf.Layer] = {}
        """The layers that were open before the walk, which may differ from their files."""
        scene = self._place_of(stage.GetRootLayer()).file
        super().__init__(scene, root or scene.parent.resolve(), libraries)
        if (session := stage.GetSessionLayer()) and not session.empty:
            self.session = self._place_of(session)
            self._walk_from(self.session, stage.GetRootLayer().expressionVariables)
        self.withheld.update(muted := stage.GetMutedLayers())
        self.unsaved = {
            self.name_of(place): self._digest(layer)
            for place, layer in self._held.items()
            if place in self._fileless or layer.dirty or _differs_from_its_file(layer)
        }
        self.unsaved |= {f"muted:{self.name_of(self.place_of(each))}": "" for each in muted}

    def place_of(self, identifier: str) -> Location:
        return self._anonymous.get(identifier) or super().place_of(identifier)

    def name_of(self, place: Location) -> str:
        return place.name if place in self._anonymous.values() else super().name_of(place)

    def changed(self) -> list[str]:
        """Layers that were edited in memory since the walk count too."""
        edited = [
            name
            for place, layer in self.layers.items()
            if ((name := self.name_of(place)) in self.unsaved or layer.dirty)
            and self._digest(layer) != self.unsaved.get(name)
        ]
        return [*super().changed(), *edited]

    def _place_of(self, layer: Sdf.Layer) -> Location:
        if layer.anonymous and layer.identifier not in self._anonymous:
            name = f"anon{len(self._anonymous) or ''}:{Path(layer.GetDisplayName()).name}"
            self._anonymous[layer.identifier] = Location(Path.cwd() / name)
        place = self.place_of(layer.identifier)
        if layer.anonymous or not place.file.exists():
            self._fileless[place] = layer
        return place

    def _follow_path(self, ask: PendingRequest, path: str) -> None:
        if Sdf.Layer.IsAnonymousLayerIdentifier(path) and (layer := Sdf.Layer.Find(path)):
            self._take(self._place_of(layer), ask)
        else:
            super()._follow_path(ask, path)

    def _admit(self, place: Location, ask: PendingRequest) -> bool:
        return place in self._fileless or super()._admit(place, ask)

    def _open(self, place: Location, ask: PendingRequest) -> Sdf.Layer | None:
        layer = self._fileless.get(place) or Sdf.Layer.Find(place.identifier)
        if layer and place not in self.layers:
            # `Find` gives only a weak handle.
            self.layers[place] = self._held[place] = Sdf.Layer.FindOrOpen(layer.identifier)
        return super()._open(place, ask)

    def _must_be_portable(self, asker: Location) -> bool:
        """An anonymous layer has no folder, so it can only name a file by an absolute path."""
        return asker not in self._anonymous.values()

    def _digest(self, layer: Sdf.Layer) -> str:
        text = layer.ExportToString()
        for identifier, place in self._anonymous.items():  # An identifier holds an address.
            text = text.replace(identifier, place.name)
        return hashlib.sha256(text.encode()).hexdigest()


def _differs_from_its_file(layer: Sdf.Layer) -> bool:
    """The file may have been written since the layer was opened."""
    try:
        saved = Sdf.Layer.OpenAsAnonymous(layer.identifier)
    except Tf.ErrorException:
        return True
    return not saved or saved.ExportToString() != layer.ExportToString()
