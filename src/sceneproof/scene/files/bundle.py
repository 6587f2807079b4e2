"""A delivery: a scene file and every file that it depends on."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pxr import Usd

from sceneproof.basics import wording
from sceneproof.scene.conversion import SUFFIXES, Convention, ConversionNotes
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.files.composition import compose
from sceneproof.scene.files.dependencies import DependencyWalk, File
from sceneproof.scene.files.locations import Location
from sceneproof.scene.files.problems import Problem
from sceneproof.scene.files.shader_files import MaterialXDocument
from sceneproof.scene.files.unsaved import StageWalk

__all__ = ["Bundle", "File", "Problem", "read_bundle", "read_stage"]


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
        if path.suffix.lower() not in SUFFIXES:
            return Bundle(DependencyWalk(path, root, libraries, reload))
        from sceneproof.scene.conversion.walk import ConvertingWalk

        walk = ConvertingWalk(path, root, convention or Convention(), libraries)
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
        return Bundle(StageWalk(stage, root and root.resolve(), [x.resolve() for x in libraries]))
