"""Sheets, materials and cameras for scenes that are looked at. Z is up, and the front is -Y."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from support import ops, write_scene

from sceneproof.acceptance.opening import load_scene
from sceneproof.render.renderer import Renderer, render
from sceneproof.render.views import view

SQUARE = [(0, 0), (1, 0), (1, 1), (0, 1)]
RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)


def sheet(name, x=(0, 1), z=(0, 1), y=0, look=None, uvs=SQUARE, more=""):
    """An upright rectangle that faces the front."""
    points = [(x[0], y, z[0]), (x[1], y, z[0]), (x[1], y, z[1]), (x[0], y, z[1])]
    return mesh(name, points, [[0, 1, 2, 3]], look, uvs, more)


def mesh(name, points, faces, look=None, uvs=None, more=""):
    if uvs:
        more += f'\ntexCoord2f[] primvars:st = {uvs} (interpolation = "faceVarying")'
    if look:
        more += f"\nrel material:binding = </World/{look}>"
    if "subdivisionScheme" not in more:
        more += '\nuniform token subdivisionScheme = "none"'
    return (
        f'def Mesh "{name}" (prepend apiSchemas = ["MaterialBindingAPI"])\n{{\n'
        f"point3f[] points = {points}\nint[] faceVertexCounts = {[len(f) for f in faces]}\n"
        f"int[] faceVertexIndices = {[corner for face in faces for corner in face]}\n{more}\n}}\n"
    )


def material(name, inputs="", image=None, wrap=None, placing="", kind="UsdPreviewSurface"):
    """With `image`, its colour is that file's. `placing` holds a UsdTransform2d's inputs."""
    at = f"/World/{name}"
    if image:
        inputs += f"\ncolor3f inputs:diffuseColor.connect = <{at}/Image.outputs:rgb>"
    wraps = f'token inputs:wrapS = "{wrap}"\ntoken inputs:wrapT = "{wrap}"' if wrap else ""
    network = f"""
def Shader "Image"\n{{\nuniform token info:id = "UsdUVTexture"\nasset inputs:file = @{image}@
{wraps}\nfloat2 inputs:st.connect = <{at}/Place.outputs:result>
float3 outputs:rgb\nfloat outputs:a\n}}
def Shader "Place"\n{{\nuniform token info:id = "UsdTransform2d"\n{placing}
float2 inputs:in.connect = <{at}/Uv.outputs:result>\nfloat2 outputs:result\n}}
def Shader "Uv"\n{{\nuniform token info:id = "UsdPrimvarReader_float2"
string inputs:varname = "st"\nfloat2 outputs:result\n}}"""
    return f"""def Material "{name}"\n{{
token outputs:surface.connect = <{at}/Surface.outputs:surface>
def Shader "Surface"\n{{\nuniform token info:id = "{kind}"\n{inputs}\ntoken outputs:surface\n}}
{network if image else ""}\n}}\n"""


def cut_out(name):
    return f"float inputs:opacity.connect = </World/{name}/Image.outputs:a>"


def camera(place=(0.5, -3, 0.5), more="float2 clippingRange = (0.1, 100)"):
    """It looks along +Y, and at a distance of d sees a square of side d."""
    lens = "float focalLength = 36\nfloat horizontalAperture = 36\nfloat verticalAperture = 36"
    return f'def Camera "Camera"\n{{\n{lens}\n{more}\n{ops(translate=place, rotateX=90)}\n}}\n'


def quarters(path):
    """Red and green above, blue and yellow below."""
    cells = np.array([[RED, GREEN], [BLUE, YELLOW]], np.uint8)
    Image.fromarray(cells.repeat(16, axis=0).repeat(16, axis=1)).save(path)


def lettered(path, text, size=(512, 256), height=90, ink="black", paper="white"):
    picture = Image.new("RGBA", size, paper)
    font = ImageFont.load_default(height)
    ImageDraw.Draw(picture).text(np.divide(size, 2).tolist(), text, ink, font, "mm")
    picture.save(path)


def renderer(folder, body, **stage):
    return Renderer(load_scene(write_scene(folder / "scene.usda", body, **stage), None))


def shot(folder, body, side="front", size=(64, 64), **options):
    snapshot = renderer(folder, body).at(0.0)
    return render(snapshot, view(snapshot, side, size=size), **options)


def parts(snapshot, *names):
    return [part for part in snapshot.parts if part.prim.GetName() in names]


def color_at(frame, point):
    x, y, _ = frame.camera.project(point)
    return frame.color[int(y), int(x)].astype(int)


def hue_at(frame, point):
    """The nearest colour whose channels are all 0 or 255."""
    return tuple((color_at(frame, point) > 128) * 255)


def name_at(frame, point):
    x, y, _ = frame.camera.project(point)
    number = frame.ids[int(y), int(x)]
    return None if number < 0 else frame.snapshot.parts[number].prim.GetName()
