from pathlib import Path

import pytest
from PIL import Image
from pxr import Usd

from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.shading.base_color import Constant, Primvar, Texture, Unreadable
from sceneproof.scene.shading.materials import Materials

BINDS = '(prepend apiSchemas = ["MaterialBindingAPI"])'
LOOKS = 'def Material "Red" {}\ndef Material "Blue" {}\n'
PREVIEW = 'uniform token info:id = "UsdPreviewSurface"\n'
IMAGE = """def Shader "Image" {
    uniform token info:id = "UsdUVTexture"
    asset inputs:file = @./t.png@
    float4 inputs:scale = (0.5, 0.5, 0.5, 1)
    float3 outputs:rgb
}
"""
TEXTURED = PREVIEW + "color3f inputs:diffuseColor.connect = </M/Image.outputs:rgb>"
DOCUMENT = """<materialx>
  <nodegraph name="G">
    <input name="tint" type="color3" value="0.25, 0.5, 1"/>
    <constant name="c" type="color3"><input name="value" interfacename="tint"/></constant>
    <output name="out" type="color3" nodename="c"/>
  </nodegraph>
  <standard_surface name="S"><input name="base_color" nodegraph="G" output="out"/>
  </standard_surface>
  <surfacematerial name="Sky"><input name="surfaceshader" nodename="S"/></surfacematerial>
</materialx>"""


def stage_of(folder: Path, body: str) -> Usd.Stage:
    folder.mkdir(exist_ok=True)
    (folder / "scene.usda").write_text(f"#usda 1.0\n{body}")
    with quiet():
        return Usd.Stage.Open(str(folder / "scene.usda"))


def material(surface: str, rest: str = "", context: str = "") -> str:
    return f"""def Material "M" {{
        token outputs:{context}surface.connect = </M/Surface.outputs:out>
        def Shader "Surface" {{
            {surface}
            token outputs:out
        }}
        {rest}
    }}
    """


def bound(stage: Usd.Stage, path: str, faces: int = 1) -> dict[str | None, list[int]]:
    found = Materials(stage).of(stage.GetPrimAtPath(path), faces)
    return {prim.GetName() if prim else None: numbers.tolist() for prim, numbers in found}


def color_of(stage: Usd.Stage):
    return Materials(stage).base_color(stage.GetPrimAtPath("/M"))


def test_full_purpose_wins_and_preview_is_ignored(tmp_path):
    body = f"""{LOOKS}def Xform "P" {BINDS} {{
        rel material:binding:full = </Red>
        def Cube "C" {BINDS} {{
            rel material:binding = </Blue>
        }}
    }}
    def Cube "D" {BINDS} {{
        rel material:binding:preview = </Red>
    }}
    """
    stage = stage_of(tmp_path, body)
    assert bound(stage, "/P/C") == {"Red": [0]}
    assert bound(stage, "/D") == {None: [0]}


def test_subsets_inside_an_instance(tmp_path):
    body = f"""class "Asset" {{
        def Material "Red" {{}}
        def Mesh "Mesh" {{
            def GeomSubset "Top" {BINDS} {{
                uniform token familyName = "materialBind"
                int[] indices = [1, 99]
                rel material:binding = </Asset/Red>
            }}
        }}
    }}
    def "Copy" (instanceable = true; references = </Asset>) {{}}
    """
    assert bound(stage_of(tmp_path, body), "/Copy/Mesh", 3) == {None: [0, 2], "Red": [1]}


@pytest.mark.parametrize(
    ("context", "surface"),
    [
        ("", PREVIEW + "color3f inputs:diffuseColor"),
        ("mtlx:", 'token info:id = "ND_standard_surface_surfaceshader"\ncolor3f inputs:base_color'),
        ("mtlx:", 'token info:id = "ND_open_pbr_surface_surfaceshader"\ncolor3f inputs:base_color'),
        ("mtlx:", 'token info:id = "ND_gltf_pbr_surfaceshader"\ncolor3f inputs:base_color'),
        (
            "mdl:",
            'token info:implementationSource = "sourceAsset"\n'
            "asset info:mdl:sourceAsset = @OmniPBR.mdl@\ncolor3f inputs:diffuse_color_constant",
        ),
    ],
)
def test_base_colour_through_an_interface_input(tmp_path, context, surface):
    interface = "color3f inputs:paint = (1, 0.5, 0)"
    body = material(f"{surface}.connect = </M.inputs:paint>", interface, context)
    assert color_of(stage_of(tmp_path, body)) == Constant((1, 0.5, 0))


def test_a_texture_through_a_node_graph(tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "t.png")
    graph = f"""def NodeGraph "G" {{
        color3f outputs:color.connect = </M/G/Image.outputs:rgb>
        {IMAGE}
    }}"""
    surface = PREVIEW + "color3f inputs:diffuseColor.connect = </M/G.outputs:color>"
    color = color_of(stage_of(tmp_path, material(surface, graph)))
    assert isinstance(color, Texture)
    assert color.scale == (0.5, 0.5, 0.5)
    assert [place.file for place in color.files.places] == [tmp_path / "t.png"]


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("UsdPrimvarReader_float3", Primvar("displayColor", (0, 0, 0))),
        ("ND_noise3d_color3", Unreadable("base colour is computed by noise3d")),
    ],
)
def test_other_sources_of_colour(tmp_path, node, expected):
    source = f"""def Shader "Image" {{
        token info:id = "{node}"
        string inputs:varname = "displayColor"
        float3 outputs:rgb
    }}"""
    assert color_of(stage_of(tmp_path, material(TEXTURED, source))) == expected


def test_a_material_in_a_materialx_file(tmp_path):
    (tmp_path / "m.mtlx").write_text(DOCUMENT)
    body = f"""def Scope "Looks" (references = @./m.mtlx@</MaterialX>) {{}}
    def Cube "C" {BINDS} {{
        rel material:binding = </Looks/Materials/Sky>
    }}
    def Cube "D" {BINDS} {{
        rel material:binding = </Looks/Materials/Sea>
    }}
    """
    stage = stage_of(tmp_path, body)
    materials = Materials(stage)
    ((sky, _),) = materials.of(stage.GetPrimAtPath("/C"), 1)
    assert sky.GetPath() == "/Looks/Materials/Sky"
    assert materials.base_color(sky) == Constant((0.25, 0.5, 1))
    assert bound(stage, "/D") == {None: [0]}


def test_fingerprint_follows_the_look_and_not_names_or_places(tmp_path):
    def fingerprint(folder: str, body: str, color: str = "red", name: str = "t.png") -> str:
        (tmp_path / folder).mkdir()
        Image.new("RGB", (2, 2), color).save(tmp_path / folder / name)
        stage = stage_of(tmp_path / folder, body.replace("t.png", name))
        return Materials(stage).fingerprint(stage.GetPrimAtPath("/M"))

    body = material(TEXTURED, IMAGE)
    original = fingerprint("original", body)
    assert fingerprint("renamed", body.replace("Image", "Map"), name="u.png") == original
    assert fingerprint("repainted", body, color="blue") != original
    assert fingerprint("rescaled", body.replace("0.5, 1", "0.6, 1")) != original
    assert fingerprint("rewired", body.replace("diffuseColor", "emissiveColor")) != original
