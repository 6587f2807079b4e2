import math

import numpy as np
import pytest
from PIL import Image
from support import attribute, box, group, ops, write_scene

import sceneproof
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.shading.effects import effects_of

BOUND = "rel material:binding = </World/M>\n"
PREVIEW = 'uniform token info:id = "UsdPreviewSurface"\n'
STANDARD = 'uniform token info:id = "ND_standard_surface_surfaceshader"\n'


def material(surface, rest=""):
    return f"""def Material "M" {{
        token outputs:surface.connect = </World/M/S.outputs:out>
        def Shader "S" {{
            {surface}
            token outputs:out
        }}
        {rest}
    }}
    """


def textured(name, output, more="", file="t.png"):
    image = f"""def Shader "T" {{
        uniform token info:id = "UsdUVTexture"
        asset inputs:file = @./{file}@
        {more}
        float outputs:{output}
    }}"""
    return material(f"{PREVIEW}float inputs:{name}.connect = </World/M/T.outputs:{output}>", image)


def displacer(shader, inputs=""):
    rest = f"""token outputs:mtlx:displacement.connect = </World/M/D.outputs:out>
    def Shader "D" {{
        uniform token info:id = "{shader}"
        {inputs}
        token outputs:out
    }}"""
    return material(STANDARD, rest)


def effects(tmp_path, body, span=(0, 1)):
    """How far its one gprim is displaced, and which of its faces are clear."""
    pixels = np.array([[[51, 51, 51, 0], [153, 153, 153, 0]]], np.uint8)
    Image.fromarray(pixels).save(tmp_path / "t.png")
    scene = sceneproof.open_scene(write_scene(tmp_path / "s.usda", body, seconds=1))
    found, (part,) = effects_of(scene), scene.layout.parts
    clear = found.transparent([part], Span(*span)).get(part, np.zeros(0))
    return found.displaced([part], Span(*span)).get(part, 0), np.flatnonzero(clear).tolist()


@pytest.mark.parametrize(
    ("looks", "push"),
    [
        (material(PREVIEW), 0),
        (material(PREVIEW + "float inputs:displacement = -0.25"), 0.25),
        (material(PREVIEW + attribute("float", "inputs:displacement", {0: 0, 0.5: 2, 1: 0})), 2),
        (
            textured(
                "displacement",
                "r",
                'token inputs:sourceColorSpace = "raw"\nfloat4 inputs:scale = (2, 1, 1, 1)\n'
                "float4 inputs:bias = (-0.5, 0, 0, 0)",
            ),
            0.7,
        ),
        (textured("displacement", "r", file="gone.exr"), math.inf),
        (
            displacer(
                "ND_displacement_float", "float inputs:displacement = 0.5\nfloat inputs:scale = 3"
            ),
            1.5,
        ),
        (displacer("ND_displacement_float"), 0),
        (displacer("PxrDisplace"), math.inf),
    ],
)
def test_how_far_a_material_displaces(tmp_path, looks, push):
    assert effects(tmp_path, looks + box("B", more=BOUND))[0] == pytest.approx(push, abs=1e-6)


def test_displacement_grows_with_the_gprim(tmp_path):
    looks = material(PREVIEW + "float inputs:displacement = 0.25")
    scaled = group("G", box("B"), more=BOUND + ops(scale=(1, 4, 1)))
    assert effects(tmp_path, looks + scaled)[0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("looks", "is_clear"),
    [
        (material(PREVIEW + "float inputs:opacity = 0"), True),
        (material(PREVIEW + "float inputs:opacity = 0.1"), False),
        (
            material(PREVIEW + "float inputs:opacity = 0.4\nfloat inputs:opacityThreshold = 0.5"),
            True,
        ),
        (material(STANDARD + "color3f inputs:opacity = (0, 0, 0)"), True),
        (material(STANDARD + "float inputs:transmission = 1"), False),
        (textured("opacity", "a"), True),
        (textured("opacity", "r"), False),
    ],
)
def test_which_materials_are_fully_transparent(tmp_path, looks, is_clear):
    assert effects(tmp_path, looks + box("B", more=BOUND))[1] == [*range(6 * is_clear)]


def test_an_opacity_that_fades_counts_only_in_its_span(tmp_path):
    body = material(PREVIEW + attribute("float", "inputs:opacity", {0: 1, 1: 0}))
    assert effects(tmp_path, body + box("B", more=BOUND))[1]
    assert not effects(tmp_path, body + box("B", more=BOUND), (0, 0.5))[1]


@pytest.mark.parametrize(
    ("more", "faces"),
    [
        ("float[] primvars:displayOpacity = [0]", [0, 1, 2, 3, 4, 5]),
        ('float[] primvars:displayOpacity = [1, 0, 1, 1, 1, 1] (interpolation = "uniform")', [1]),
        (f'float[] primvars:displayOpacity = {[0] * 4 + [1] * 4} (interpolation = "vertex")', [0]),
        (
            'def GeomSubset "Top" {\nuniform token familyName = "materialBind"\n'
            f"int[] indices = [5]\n{BOUND}}}",
            [5],
        ),
    ],
)
def test_which_faces_are_clear(tmp_path, more, faces):
    body = material(PREVIEW + "float inputs:opacity = 0") + box("B", more=more)
    assert effects(tmp_path, body)[1] == faces
