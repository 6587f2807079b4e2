"""All of a scene but its objects, as USD text: the floor, the lights and the camera."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from sceneproof.builder.assets import Material, Mesh
from sceneproof.builder.library import Library
from sceneproof.builder.observe.floor import floor_box, floor_material, floor_mesh
from sceneproof.builder.observe.viewpoints import camera_for
from sceneproof.builder.space.solids import UP, Solid, angles_of, heading
from sceneproof.builder.state import RoomLayout, State
from sceneproof.render.camera import Camera

_FRAME = (1280, 960)
_APERTURE = 0.36
"""In tenths of a metre: the width of 35 mm film."""
_INDOOR_FIELD = 62.0
_LAMP_PITCH, _MOST_LAMPS = 3.0, 6
_LOOK = "/World/Looks/Floor"


def setting(state: State, library: Library, solids: Mapping[str, Solid], image: str | None) -> str:
    """`image` is the path of the floor's texture. Looks is a name that no object may have."""
    material, repeat = floor_material(state, library)
    camera = camera_for(state.view, solids, _FRAME)
    if state.room is not None:
        camera = _indoors(camera, state, state.room, solids)
    return f"""#usda 1.0
(
    defaultPrim = "World"
    metersPerUnit = 1
    upAxis = "Z"
)
def Xform "World" (kind = "assembly") {{
    {_floor(floor_mesh(floor_box(state, solids), material, repeat))}
    def Scope "Looks" {{
        {_material(material, image)}
        {_camera(camera)}
        def DomeLight "Sky" {{
            color3f inputs:color = (0.85, 0.92, 1)
            float inputs:intensity = 0.6
        }}
        def DistantLight "Sun" {{
            float inputs:angle = 4
            float inputs:intensity = 1
            bool inputs:normalize = 1
            float3 xformOp:rotateXYZ = (38, 0, -20)
            uniform token[] xformOpOrder = ["xformOp:rotateXYZ"]
        }}
        {"" if state.room is None else _lamps(state.room)}
    }}
}}
"""


def _floor(mesh: Mesh) -> str:
    paint = f"color3f[] primvars:displayColor = {_listed([mesh.material.color])}"
    if mesh.uvs is not None:
        paint = f'texCoord2f[] primvars:st = {_listed(mesh.uvs)} (interpolation = "faceVarying")'
    return f"""def Mesh "Floor" (
        prepend apiSchemas = [
            "MaterialBindingAPI", "PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"
        ]
    ) {{
        float3[] extent = {_listed(mesh.box)}
        int[] faceVertexCounts = {[3] * len(mesh.triangles)}
        int[] faceVertexIndices = {mesh.triangles.ravel().tolist()}
        point3f[] points = {_listed(mesh.points)}
        normal3f[] normals = {_listed(mesh.normals[:, 0])} (interpolation = "uniform")
        {paint}
        uniform token subdivisionScheme = "none"
        uniform token physics:approximation = "boundingCube"
        rel material:binding = <{_LOOK}>
    }}"""


def _material(material: Material, image: str | None) -> str:
    color, texture = f" = {material.color}", ""
    if image is not None:
        color = f".connect = <{_LOOK}/Texture.outputs:rgb>"
        texture = f"""def Shader "Texture" {{
            uniform token info:id = "UsdUVTexture"
            asset inputs:file = @./{image}@
            token inputs:sourceColorSpace = "sRGB"
            float2 inputs:st.connect = <{_LOOK}/Reader.outputs:result>
            token inputs:wrapS = "repeat"
            token inputs:wrapT = "repeat"
            float3 outputs:rgb
        }}
        def Shader "Reader" {{
            uniform token info:id = "UsdPrimvarReader_float2"
            string inputs:varname = "st"
            float2 outputs:result
        }}"""
    return f"""def Material "Floor" {{
        token outputs:surface.connect = <{_LOOK}/Surface.outputs:surface>
        def Shader "Surface" {{
            uniform token info:id = "UsdPreviewSurface"
            color3f inputs:diffuseColor{color}
            float inputs:roughness = {material.roughness}
            token outputs:surface
        }}
        {texture}
    }}"""


def _camera(camera: Camera) -> str:
    far = 10 * float(np.linalg.norm(camera.position)) + 1000
    return f"""def Camera "Camera" {{
        float2 clippingRange = (0.01, {far:.0f})
        float focalLength = {_APERTURE / (2 * camera.window[1]):.6g}
        float horizontalAperture = {_APERTURE}
        float verticalAperture = {_APERTURE * _FRAME[1] / _FRAME[0]:.6g}
        double3 xformOp:rotateXYZ = {_tuple(angles_of(camera.axes * [[1], [1], [-1]]))}
        double3 xformOp:translate = {_tuple(camera.position)}
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ"]
    }}"""


def _indoors(camera: Camera, state: State, room: RoomLayout, solids: Mapping[str, Solid]) -> Camera:
    """Other programs cut no walls away, so from outside it comes in, on the agent's side."""
    size, view = np.array(room.size), state.view
    if (np.abs(camera.position - UP * size / 2) < size / 2).all():
        return camera
    focus = [solids[name].center for name in view.focus if name in solids]
    target = np.mean(focus, axis=0) if focus else UP * size * 0.2
    if (np.abs(target[:2]) > size[:2]).any():
        return camera
    position = np.clip(heading(view.azimuth) * size.max(), -0.47 * size, 0.47 * size)
    position[2] = 0.85 * size[2]  # Above most furniture.
    return Camera.looking(position, target, UP, _FRAME, _INDOOR_FIELD)


def _lamps(room: RoomLayout) -> str:
    """Panels just under the ceiling, which together cover a sixteenth of it."""
    size = np.array(room.size)
    counts = [min(math.ceil(side / _LAMP_PITCH), _MOST_LAMPS) for side in size[:2]]
    cell, lamps = size[:2] / counts, []
    half = np.append(cell / 8, 0)
    for number, place in enumerate(np.ndindex(*counts), 1):
        centre = np.append((np.array(place) + 0.5) * cell - size[:2] / 2, size[2] - 0.005)
        lamps.append(f"""def RectLight "Lamp_{number}" {{
            float3[] extent = {_listed([-half, half])}
            float inputs:width = {2 * half[0]:.6f}
            float inputs:height = {2 * half[1]:.6f}
            float inputs:intensity = 24
            double3 xformOp:translate = {_tuple(centre)}
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }}""")
    return "\n".join(lamps)


def _tuple(values: ArrayLike) -> str:
    return str(tuple((np.asarray(values, dtype=np.float64).round(6) + 0.0).tolist()))


def _listed(rows: ArrayLike) -> str:
    table = np.asarray(rows)
    return f"[{', '.join(map(_tuple, table.reshape(-1, table.shape[-1])))}]"
