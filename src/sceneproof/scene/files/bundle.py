"""A delivery: a scene file or an open stage, and every file that it depends on."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pxr import Sdf, Usd

from sceneproof.basics import wording
from sceneproof.scene.conversion import Convention, ConversionNotes
from sceneproof.scene.conversion.registry import converter_for
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.files.composition import (
    VariantChoice,
    compose,
    compose_variant,
    variants_fit_limit,
)
from sceneproof.scene.files.dependencies import DependencyWalk, File, PendingRequest
from sceneproof.scene.files.locations import Location
from sceneproof.scene.files.problems import Problem, differs_from_its_file
from sceneproof.scene.files.requests import MaterialXDocument


class Bundle:
    def __init__(self, walk: DependencyWalk, conversion: ConversionNotes | None = None) -> None:
        self._walk = walk
        self.root: Path = walk.root
        self.roots: tuple[Path, ...] = (walk.root, *walk.libraries)
        """Every folder that may be read."""
        self.path: Path = walk.scene.file
        self.files: list[File] = sorted(walk.files.values(), key=lambda file: file.path)
        self.layers: list[Any] = list(walk.layers.values())
        """Every `Sdf.Layer` walked, clips and unselected variants included."""
        self.materialx: dict[Location, MaterialXDocument] = walk.materialx
        self.conversion = conversion
        """How a scene that is not USD became its one layer."""

    @cached_property
    def revision(self) -> str:
        """A hash of every file, the same wherever the bundle lies and however wide its root."""
        listed = sorted((self._key(path), file.sha256) for path, file in self._walk.files.items())
        listed += sorted(self._walk.unsaved.items())
        document = json.dumps([self.path.name, listed])
        return f"sha256:{hashlib.sha256(document.encode()).hexdigest()}"

    def _key(self, path: Path) -> str:
        if not path.is_relative_to(self.root):
            for library in self._walk.libraries:
                if (real := path.resolve()).is_relative_to(library):
                    return f"//{real.relative_to(library).as_posix()}"
        return Location(path).relative_to(self.path.parent)

    @property
    def is_saved(self) -> bool:
        """Whether opening `path` gives this very scene. That of an open stage may differ."""
        return not self._walk.unsaved

    def changed(self) -> list[str]:
        """The files that have been written, replaced or removed since they were hashed."""
        return self._walk.changed()

    @property
    def fingerprint(self) -> list[object]:
        """Everything about the files that can affect a result. It needs no composing."""
        faults = [(each.subject, each.message) for each in self._walk.problems]
        return [self.revision, self._walk.name_of(self._walk.scene), faults]

    @property
    def stage(self) -> Usd.Stage | None:
        """Composed on first use, from the layers in the bundle alone. None if it cannot be."""
        return self._composed[0]

    def variant_stage(
        self, choices: Sequence[VariantChoice]
    ) -> tuple[Usd.Stage, list[Problem]] | None:
        """One prim with other variants, and its composition errors. No layer is edited.

        None if some choice of variants might have too many prims.
        """
        return compose_variant(self._walk, choices) if self._variants_fit_limit else None

    @property
    def problems(self) -> list[Problem]:
        """The problems of the files, then those found by composing them."""
        return [*self._walk.problems, *self._composed[1]]

    @property
    def notes(self) -> list[str]:
        notes = []
        if built_ins := sorted(self._walk.built_ins):
            notes.append(f"The renderer is expected to supply {wording.listing(built_ins)}.")
        if documents := sorted({location.name for location in self.materialx}):
            names = wording.listing(documents)
            notes.append(f"MaterialX is read as XML, and not composed into the stage: {names}.")
        return notes

    def name_of(self, layer: Any) -> str:
        """A layer's path from the bundle's root, for a message."""
        if self.conversion is not None:
            return Location(self.path).relative_to(self.root)
        return self._walk.name_of(self._walk.location_of(layer.realPath or layer.identifier))

    @cached_property
    def _variants_fit_limit(self) -> bool:
        return variants_fit_limit(self._walk)

    @cached_property
    def _composed(self) -> tuple[Usd.Stage | None, list[Problem]]:
        with quiet():
            return compose(self._walk)


def read_bundle(
    scene: Path,
    root: Path,
    convention: Convention | None = None,
    libraries: Sequence[Path] = (),
    *,
    reload: bool = True,
) -> Bundle:
    """Walk the dependencies of `scene`, a file in the folder `root`. Nothing is composed yet.

    Raises `InputError` when one of its layers has unsaved edits in this process. A layer that is
    already open is reloaded. Without `reload` it is left alone, and must agree with its file.
    """
    root, libraries = root.resolve(), [library.resolve() for library in libraries]
    # A scene that is a link keeps its own folder, as it does for USD.
    path = scene.parent.resolve() / scene.name
    path = path if path.is_relative_to(root) else scene.resolve()
    with quiet():
        if (converter := converter_for(path)) is None:
            return Bundle(DependencyWalk(path, root, libraries, reload))
        from sceneproof.scene.conversion.walk import ConvertingWalk

        walk = ConvertingWalk(path, root, converter, convention or Convention(), libraries)
        return Bundle(walk, walk.notes if walk.layers else None)


def read_stage(
    stage: Usd.Stage, root: Path | None = None, libraries: Sequence[Path] = ()
) -> Bundle:
    """The bundle of an open stage, with its unsaved edits, session layer and muted layers.

    `root` defaults to the root layer's folder, or to the working directory if it has none. The
    bundle composes a stage of its own, with every payload loaded and no mask, so `stage` is left
    as it is. A stage that is just as its files say has their revision.
    """
    with quiet():
        return Bundle(_StageWalk(stage, root and root.resolve(), [x.resolve() for x in libraries]))


class _StageWalk(DependencyWalk):
    """Walks an open stage. It reads each layer as it is in memory, and never reloads or edits one.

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
