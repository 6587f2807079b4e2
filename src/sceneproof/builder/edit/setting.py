"""The empty base, and the parts of it that follow the scene: the floor, a camera and lamps."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom

from sceneproof.basics.files import write_whole
from sceneproof.builder.assets.library import Library
from sceneproof.builder.edit.layer import EditLayer
from sceneproof.builder.edit.solids import Solid, heading, point
from sceneproof.builder.edit.state import BaseScene, Session
from sceneproof.builder.observe.cameras import EMPTY_BOX, camera_for
from sceneproof.builder.observe.inputs import AgentView
from sceneproof.collision.sweeping import UP
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners, union
from sceneproof.render.camera import Camera
from sceneproof.scene.authoring import (
    Types,
    add_attribute,
    define_prim,
    vector_array,
    write_polygons,
    write_primvar,
)
from sceneproof.scene.shading.material import Material, TextureMap, bind_material, write_material

FLOOR_PATH = "/World/Floor"
FILM = 36.0
"""Millimetres across 35 mm film."""

_ROOT_LAYER = "empty.usda"
_LOOKS = "/World/Looks"
"""It holds the camera and the lights too, since no object may have that name."""
_FLOOR_COLOR = (0.56, 0.54, 0.5)
_FLOOR_FACES = np.array(
    [[1, 5, 7, 3], [0, 2, 6, 4], [0, 4, 5, 1], [2, 3, 7, 6], [0, 1, 3, 2], [4, 6, 7, 5]]
)
"""The sides of a box, by its `corners`."""
_FLOOR_THICKNESS, _FLOOR_MARGIN = 0.05, 0.6
_SLAB_DROP = 1e-4
"""Of the scene's size. A slab that is drawn under a delivery must not show through a sheet."""
_FRAME = (1280, 960)
_NEAR, _FAR = 0.001, 100_000
_INDOOR_FIELD = 62.0
_LAMP_PITCH, _MOST_LAMPS = 3.0, 6
_EMPTY = """#usda 1.0
(
    defaultPrim = "World"
    metersPerUnit = 1
    upAxis = "Z"
)
def Xform "World" (kind = "assembly") {
    def Mesh "Floor" (prepend apiSchemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]) {
        normal3f[] normals = [
            (0, 0, 1), (0, 0, -1), (0, -1, 0), (0, 1, 0), (-1, 0, 0), (1, 0, 0)
        ] (interpolation = "uniform")
        uniform token physics:approximation = "boundingCube"
    }
    def Scope "Looks" {
        def DomeLight "Sky" {
            color3f inputs:color = (0.85, 0.92, 1)
            float inputs:intensity = 0.6
        }
        def DistantLight "Sun" {
            float inputs:angle = 4
            float inputs:intensity = 1
            bool inputs:normalize = 1
            float3 xformOp:rotateXYZ = (38, 0, -20)
            uniform token[] xformOpOrder = ["xformOp:rotateXYZ"]
        }
    }
}
"""


def write_empty_base(library: Path) -> BaseScene:
    layer, box = Sdf.Layer.CreateAnonymous(".usda"), slab_under({}, (), False)
    layer.ImportFromString(_EMPTY)
    floor = layer.GetPrimAtPath(FLOOR_PATH)
    write_polygons(floor, corners(box), np.full(len(_FLOOR_FACES), 4), _FLOOR_FACES)
    add_attribute(floor, "extent", Types.Float3Array, vector_array(box))
    write_primvar(floor, "displayColor", np.array([_FLOOR_COLOR]), "constant")
    plain = Material(_FLOOR_COLOR, roughness=0.8)
    bind_material(floor, write_material(layer.GetPrimAtPath(_LOOKS), "Floor", plain))
    base = BaseScene(folder="empty", files=[_ROOT_LAYER], root_layer=_ROOT_LAYER, parent="/World")
    write_whole(library / base.folder / _ROOT_LAYER, layer.ExportToString().encode())
    return base


def slab_under(solids: Mapping[str, Solid], walls: Collection[str], delivered: bool) -> Floats:
    """The floor's box: out to the walls, or to whole metres if anything stands in the open."""
    boxes = [solid.box + np.array([[-_FLOOR_MARGIN], [_FLOOR_MARGIN]]) for solid in solids.values()]
    low, high = union(np.array(boxes if delivered and boxes else [EMPTY_BOX, *boxes]))
    slab = np.array([np.floor(low), np.ceil(high)])
    if walls:
        room = union(np.array([solids[name].box for name in walls]))
        places = np.array([solid.center[:2] for solid in solids.values()])
        if ((places >= room[0, :2]) & (places <= room[1, :2])).all():
            slab = room.round(4)
    top = -_SLAB_DROP * (high - low).max() if delivered else 0.0
    slab[:, 2] = top - _FLOOR_THICKNESS, top
    return slab


def fit_floor(edits: EditLayer, box: Floats, library: Library, texture: str | None) -> None:
    """`texture` is a key in the library."""
    points = corners(box)
    edits.attribute(FLOOR_PATH, "points", Types.Point3fArray).default = vector_array(points)
    edits.attribute(FLOOR_PATH, "extent", Types.Float3Array).default = vector_array(box)
    if texture is None:
        return
    floor, looks, name = library.floor(texture), edits.spec(_LOOKS), f"Floor_{texture[:8]}"
    if name not in looks.nameChildren:
        looks.nameChildren.clear()
        material = Material(TextureMap(f"./{texture}.jpg"), roughness=floor.roughness)
        bind_material(edits.spec(FLOOR_PATH), write_material(looks, name, material))
    # Height runs into both directions, so that the slab's edges are not smeared.
    coordinates = edits.attribute(FLOOR_PATH, "primvars:st", Types.TexCoord2fArray)
    coordinates.default = vector_array((points[:, :2] + points[:, 2:]) / floor.size)
    coordinates.SetInfo("interpolation", "vertex")


def add_camera_and_lamps(layer: Sdf.Layer, session: Session, solids: Mapping[str, Solid]) -> None:
    """For other programs: the agent's camera, and lamps under a room's ceiling."""
    camera = camera_for(session.view, {name: it.points for name, it in solids.items()}, (), _FRAME)
    if session.room is not None:
        camera = _indoors(camera, session.view, np.array(session.room.size), solids)
        _add_lamps(Sdf.CreatePrimInLayer(layer, _LOOKS), np.array(session.room.size))
    far = round(10 * float(np.linalg.norm(camera.position)) + 1000)
    write_camera(layer, f"{_LOOKS}/Camera", replace(camera, near=0.01, far=far), unit=1.0)


def write_camera(layer: Sdf.Layer, path: str, camera: Camera, unit: float) -> None:
    """`unit` is the stage's, in metres. USD measures a lens in tenths of it."""
    left, right, bottom, top = camera.window
    matrix, lens = np.eye(4), Gf.Camera()
    matrix[:3, :3], matrix[3, :3] = camera.axes * [[1], [1], [-1]], camera.position / unit
    lens.transform = Gf.Matrix4d(matrix.round(12) + 0.0)
    if camera.orthographic:
        lens.projection, scale = Gf.Camera.Orthographic, 10 / unit
    else:
        lens.focalLength = scale = FILM / 100 / unit / (right - left)
    lens.horizontalAperture, lens.verticalAperture = (right - left) * scale, (top - bottom) * scale
    lens.horizontalApertureOffset = (right + left) / 2 * scale
    lens.verticalApertureOffset = (top + bottom) / 2 * scale
    lens.clippingRange = Gf.Range1f(camera.near or _NEAR, min(camera.far, _FAR)) / unit
    stage = Usd.Stage.CreateInMemory()  # One on the layer itself would compose the whole scene.
    UsdGeom.Camera.Define(stage, path).SetFromCamera(lens)
    Sdf.CopySpec(stage.GetRootLayer(), path, layer, Sdf.CreatePrimInLayer(layer, path).path)


def _indoors(camera: Camera, view: AgentView, size: Floats, solids: Mapping[str, Solid]) -> Camera:
    """Other programs cut no walls away, so a camera outside comes in, on the agent's side."""
    if (np.abs(camera.position - UP * size / 2) < size / 2).all():
        return camera
    focus = [solids[name].center for name in view.focus if name in solids]
    target = np.mean(focus, axis=0) if focus else UP * size * 0.2
    if (np.abs(target[:2]) > size[:2]).any():
        return camera
    position = np.clip(heading(view.azimuth) * size.max(), -0.47 * size, 0.47 * size)
    position[2] = 0.85 * size[2]  # Above most furniture.
    return Camera.looking(position, target, UP, _FRAME, _INDOOR_FIELD)


def _add_lamps(parent: Sdf.PrimSpec, size: Floats) -> None:
    """Panels just under the ceiling, which together cover a sixteenth of it."""
    counts = [min(math.ceil(side / _LAMP_PITCH), _MOST_LAMPS) for side in size[:2]]
    cell = size[:2] / counts
    half = np.append(cell / 8, 0)
    for number, index in enumerate(np.ndindex(*counts), 1):
        lamp = define_prim(parent, f"Lamp_{number}", "RectLight")
        add_attribute(lamp, "extent", Types.Float3Array, vector_array(np.array([-half, half])))
        for name, value in (("width", 2 * half[0]), ("height", 2 * half[1]), ("intensity", 24)):
            add_attribute(lamp, f"inputs:{name}", Types.Float, float(value))
        middle = (np.array(index) + 0.5) * cell - size[:2] / 2
        place = Gf.Vec3d(*point((*middle, size[2] - 0.005), 6))
        op = add_attribute(lamp, "xformOp:translate", Types.Double3, place)
        add_attribute(lamp, "xformOpOrder", Types.TokenArray, [op.name], uniform=True)
