"""A world's edit layer, and the live stage that composes it over the base."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom

from sceneproof.basics.errors import InputError
from sceneproof.builder.edit.state import RESTORE, BaseScene
from sceneproof.builder.observe.inputs import Point
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import ROUNDOFF
from sceneproof.scene.authoring import Types, add_attribute
from sceneproof.scene.scene import Scene

RESET_XFORM_STACK = UsdGeom.XformOpTypes.resetXformStack
EDITED_LOOKS = "EditedLooks"
"""The scope that holds the materials which edits bind to prims of the base."""

_POSE_OPS = ("xformOp:translate", "xformOp:rotateXYZ", "xformOp:scale")
_FRAME_OP = "xformOp:transform:frame"
_ASSET_PATH = re.compile(r"\./[0-9a-f]+\.usdc")
_NOT_INHERITED = ("subLayers", "subLayerOffsets", "layerRelocates", "primOrder", "documentation")


def scratch_layer(library: Path) -> Sdf.Layer:
    """An empty layer in memory, whose relative asset paths start from the library."""
    return Sdf.Layer.New(Sdf.FileFormat.FindById("usda"), str(library / f"{uuid4().hex}.usda"))


class EditLayer:
    """Starts with no edits. Matrices are for row vectors, in the stage's own axes and units."""

    def __init__(self, library: Path, base: BaseScene) -> None:
        self._library, self._sublayer = library, f"./{base.folder}/{base.root_layer}"
        self._base_file = str(base.copies(library)[base.root_layer])
        self.layer = scratch_layer(library)
        self.layer.subLayerPaths = [self._sublayer]
        if (root := Sdf.Layer.FindOrOpen(self._base_file)) is None:
            raise InputError(f"{self._base_file} is damaged. Restore it from the delivery.")
        # A stage takes its units, clock and default prim from its root layer alone.
        for key in root.pseudoRoot.ListInfoKeys():
            if key not in _NOT_INHERITED:
                self.layer.pseudoRoot.SetInfo(key, root.pseudoRoot.GetInfo(key))
        self.stage = Usd.Stage.Open(self.layer)
        self._scene = Scene.of_stage(self.stage, [library])
        self.start = self._scene.clock.code(0.0)
        """The time code at which objects are measured and posed."""

    @cached_property
    def base(self) -> Usd.Stage:
        """The stage without any edit."""
        return Usd.Stage.Open(self._base_file)

    @property
    def scene(self) -> Scene:
        self._scene = self._scene.refreshed()
        return self._scene

    def text(self) -> str:
        return str(self.layer.ExportToString())

    def load(self, text: str) -> None:
        """Replaces all edits. The text is vetted first, so that no other file is ever composed."""
        if text == self.text():
            return
        stored = Sdf.Layer.CreateAnonymous(".usda")
        with suppress(Tf.ErrorException):
            stored.ImportFromString(text)
        named = {*stored.GetCompositionAssetDependencies()}
        if {path for path in named if path and not _ASSET_PATH.fullmatch(path)} != {self._sublayer}:
            raise InputError(f"a step of {self._library.parent} is damaged. {RESTORE}.")
        self.layer.TransferContent(stored)

    def spec(self, path: Sdf.Path | str) -> Sdf.PrimSpec:
        """The layer's spec for a prim: an `over`, if it had none."""
        return Sdf.CreatePrimInLayer(self.layer, path)

    def define(self, path: Sdf.Path | str, type_name: str) -> Sdf.PrimSpec:
        spec = self.spec(path)
        spec.specifier, spec.typeName = Sdf.SpecifierDef, type_name
        return spec

    def attribute(self, path: Sdf.Path | str, name: str, value_type: Any) -> Sdf.AttributeSpec:
        spec = self.spec(path)
        return spec.attributes.get(name) or add_attribute(spec, name, value_type)

    def set_op_order(self, path: Sdf.Path | str, order: Sequence[str]) -> None:
        spec, name = self.spec(path), "xformOpOrder"
        own = spec.attributes.get(name) or add_attribute(spec, name, Types.TokenArray, uniform=True)
        own.default = [*order]

    def free_path(self, parent: Sdf.Path | str, name: str) -> str:
        """The path of a child of that name, numbered if that is taken."""
        numbered = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        paths = (Sdf.Path(parent).AppendChild(each) for each in numbered if each != EDITED_LOOKS)
        # Within a change block, only the layer knows of a new prim.
        taken = self.stage.GetPrimAtPath, self.layer.GetPrimAtPath
        return next(str(path) for path in paths if not any(prim_at(path) for prim_at in taken))

    def copy_prim(self, source: EditLayer, path: str, to: str) -> None:
        """Copies all that `source` says of a prim and its descendants."""
        self.spec(to)
        if source.layer.GetPrimAtPath(path):
            Sdf.CopySpec(source.layer, path, self.layer, to)

    def world_matrix(self, path: Sdf.Path | str) -> Floats:
        prim = self.stage.GetPrimAtPath(path)
        return np.array(UsdGeom.XformCache(self.start).GetLocalToWorldTransform(prim))

    def define_object(self, path: str, asset: str, frame: Floats) -> Sdf.PrimSpec:
        """An Xform that references an asset, with a translation, a rotation and a scale.

        Those are given in `frame`, a matrix to the stage's world, whatever the prim's parent is.
        """
        parent, order = Sdf.Path(path).GetParentPath(), [*_POSE_OPS]
        xformable = UsdGeom.Xformable(self.stage.GetPrimAtPath(parent))
        parent_moves = bool(xformable) and xformable.TransformMightBeTimeVarying()
        if not parent_moves:
            frame = frame @ np.linalg.pinv(self.world_matrix(parent))
        spec = self.define(path, "Xform")
        if not is_identity(frame):
            add_attribute(spec, _FRAME_OP, Types.Matrix4d, Gf.Matrix4d(frame.round(12) + 0.0))
            order.insert(0, _FRAME_OP)
        self.set_op_order(path, [RESET_XFORM_STACK, *order] if parent_moves else order)
        self.set_asset(path, asset)
        return spec

    def pose_of(self, path: str) -> tuple[Point, Point, Point]:
        """The translation, rotation and scale of a prim that `define_object` made."""
        attributes = self.spec(path).attributes
        translation, rotation, scale = (tuple(attributes[op].default) for op in _POSE_OPS)
        return translation, rotation, scale

    def set_pose(self, path: str, translation: Point, rotation: Point, scale: Point) -> None:
        for op, value in zip(_POSE_OPS, (translation, rotation, scale), strict=True):
            self.attribute(path, op, Types.Double3).default = Gf.Vec3d(*value)

    def asset_of(self, path: str) -> str:
        """The library's key."""
        (reference,) = self.layer.GetPrimAtPath(path).GetInfo("references").prependedItems
        return str(reference.assetPath).removeprefix("./").removesuffix(".usdc")

    def set_asset(self, path: str, key: str) -> None:
        self.spec(path).referenceList.prependedItems = [Sdf.Reference(f"./{key}.usdc")]


def remove_prim(layer: Sdf.Layer, path: str) -> None:
    """Removes its spec, and the `over`s above it that then say nothing."""
    spec = layer.GetPrimAtPath(path)
    parent = spec.realNameParent
    del parent.nameChildren[spec.name]
    layer.ScheduleRemoveIfInert(parent)


def is_identity(matrix: Floats) -> bool:
    return bool(np.abs(matrix - np.eye(len(matrix))).max() < ROUNDOFF)
