"""What the converters share: how they read their files, write prims and give up."""

import re
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from pxr import Sdf

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.scene.authoring import (
    Types,
    add_attribute,
    define_prim,
    int_array,
    vector_array,
    write_polygons,
)
from sceneproof.scene.conversion import Convention, ConversionNotes
from sceneproof.scene.files.locations import Location
from sceneproof.scene.shading.material import Material, bind_material, write_material

FaceBindings = Sequence[tuple[Sdf.Path, Ints]]
"""Each material of a mesh, with the indices of its faces."""


class MalformedFileError(Exception):
    """The message says what is wrong, and follows "cannot be parsed:"."""


class UnsupportedFileError(Exception):
    """The file may be valid. The message follows its name, and ends with the fix."""


class MissingBufferError(Exception):
    """A side file that holds geometry cannot be read. That has been reported already."""


class SourceFiles(Protocol):
    """A converter reads through this alone, so each file is in the bundle and in the revision."""

    scene: Location
    notes: ConversionNotes
    convention: Convention

    def fetch(self, path: str, asker: Location, site: str) -> Location | None:
        """Find a side file. If it is missing or unusable, report that and return None."""

    def embed(self, data: bytes, suffix: str, site: str) -> str:
        """Register an image that is stored inside the scene file, and return its asset path."""

    def report_unread(self, message: str) -> None:
        """Keep the delivery from being accepted, since part of it was not read."""


class PrimTree:
    """Adds prims beneath /World, each under the nearest free name that USD allows."""

    def __init__(self, source: SourceFiles, layer: Sdf.Layer, unit: float, up: str) -> None:
        self.layer, self._notes = layer, source.notes
        self._counts: dict[tuple[Sdf.Path, str], int] = {}
        self._has_renamed = False
        layer.pseudoRoot.SetInfo("metersPerUnit", unit)
        layer.pseudoRoot.SetInfo("upAxis", up)
        layer.defaultPrim = "World"
        self.world = define_prim(layer.pseudoRoot, "World", "Xform")
        self._looks: Sdf.PrimSpec | None = None

    def add(
        self, parent: Sdf.PrimSpec, name: str, type_name: str, quietly: bool = False
    ) -> Sdf.PrimSpec:
        """`quietly` is for a name that is not the file's, so that no change to it is noted."""
        return define_prim(parent, self._free_name(parent, name, quietly), type_name)

    def add_material(self, name: str, material: Material) -> Sdf.Path:
        self._looks = self._looks or self.add(self.world, "Looks", "Scope")
        return write_material(self._looks, self._free_name(self._looks, name), material)

    def add_lines_and_points(self, parent: Sdf.PrimSpec, lines: Floats, points: Floats) -> None:
        """`lines` holds the two ends of each in turn. The formats give neither a width."""
        if len(lines):
            prim = self.add(parent, "Lines", "BasisCurves")
            counts = int_array(np.full(len(lines) // 2, 2))
            add_attribute(prim, "type", Types.Token, "linear", uniform=True)
            add_attribute(prim, "curveVertexCounts", Types.IntArray, counts)
            add_attribute(prim, "points", Types.Point3fArray, vector_array(lines))
        if len(points):
            prim = self.add(parent, "Points", "Points")
            add_attribute(prim, "points", Types.Point3fArray, vector_array(points))

    def write_mesh(
        self,
        prim: Sdf.PrimSpec,
        points: Floats,
        counts: Ints,
        indices: Ints,
        bindings: FaceBindings = (),
        double_sided: bool = False,
    ) -> None:
        write_polygons(prim, points, counts, indices)
        add_attribute(prim, "doubleSided", Types.Bool, double_sided, uniform=True)
        if len(bindings) == 1 and len(bindings[0][1]) == len(counts):
            bind_material(prim, bindings[0][0])
        elif bindings:
            family_type = "subsetFamily:materialBind:familyType"
            add_attribute(prim, family_type, Types.Token, "nonOverlapping", uniform=True)
            for material, faces in bindings:
                subset = self.add(prim, material.name, "GeomSubset")
                add_attribute(subset, "elementType", Types.Token, "face", uniform=True)
                add_attribute(subset, "familyName", Types.Token, "materialBind", uniform=True)
                add_attribute(subset, "indices", Types.IntArray, int_array(faces))
                bind_material(subset, material)

    def _free_name(self, parent: Sdf.PrimSpec, name: str, quietly: bool = False) -> str:
        stem = free = identifier(name)
        while free in parent.nameChildren:
            count = self._counts[parent.path, stem] = self._counts.get((parent.path, stem), 1) + 1
            free = f"{stem}_{count}"
        if free != name and not (quietly or self._has_renamed):
            self._has_renamed = True
            example = f'"{name[:60]}" is {free[:60]}'
            self._notes.assume(f"Names are made valid and unique for USD: {example}.")
        return free


def unitless_tree(source: SourceFiles, layer: Sdf.Layer, unit: float, up: str) -> PrimTree:
    """For a format that states no unit or up axis. The contract's override those given here."""
    agreed, notes = source.convention, source.notes
    unit, up = agreed.meters_per_unit or unit, (agreed.up or up).upper()
    why = "the contract says that" if agreed.meters_per_unit and agreed.up else "it is assumed that"
    hint = "" if agreed.meters_per_unit else " A contract's `conversion` can say otherwise."
    taken = f"1 unit is {wording.length(unit)} and {up} is up"
    notes.assume(f"{notes.format} states no units or up axis: {why} {taken}.{hint}")
    return PrimTree(source, layer, unit, up)


def identifier(name: str) -> str:
    """The nearest valid prim name. Unlike `Tf.MakeValidIdentifier`, it keeps Unicode letters."""
    if Sdf.Path.IsValidIdentifier(name := re.sub(r"\W", "_", name)):
        return name
    name = "".join(each if Sdf.Path.IsValidIdentifier(f"_{each}") else "_" for each in name)
    return name if Sdf.Path.IsValidIdentifier(name) else f"_{name}"
