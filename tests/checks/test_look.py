import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from pxr import Gf
from support import attribute, box, group, row

from sceneproof.scene.shading.color_spaces import space_named

BINDS = 'prepend apiSchemas = ["MaterialBindingAPI"]'
RED = [0.8, 0.05, 0.05]
TEXTURED = "color3f inputs:diffuseColor.connect = </World/Paint/Source.outputs:rgb>"
READS_UVS = "float2 inputs:st.connect = </World/Reader.outputs:result>"
READER = """def Shader "Reader" {
    token info:id = "UsdPrimvarReader_float2"
    string inputs:varname = "st"
    float2 outputs:result
}
"""
WHOLE = [(0, 0), (1, 0), (1, 1), (0, 1)]


def uvs(corners=WHOLE * 6):
    return f'texCoord2f[] primvars:st = {corners} (interpolation = "faceVarying")\n'


def paint(color=TEXTURED, source="", shader="UsdPreviewSurface", name="Paint"):
    return f"""def Material "{name}" {{
        token outputs:surface.connect = </World/{name}/Surface.outputs:surface>
        def Shader "Surface" {{
            uniform token info:id = "{shader}"
            {color}
            token outputs:surface
        }}
        def Shader "Source" {{
            {source}
            float3 outputs:rgb
        }}
    }}
    """


def plain(color, **more):
    return paint(attribute("color3f", "inputs:diffuseColor", color), **more)


def printed(file="t.png", more="", surface=""):
    source = f'token info:id = "UsdUVTexture"\nasset inputs:file = @./{file}@\n{more}'
    return paint(TEXTURED + surface, f"{source}\n{READS_UVS}") + READER


def painted(more=uvs()):  # noqa: B008
    binding = "rel material:binding = </World/Paint>"
    return group("Item", box("Box", more=more), more=binding, meta=BINDS)


def subset(material):
    return f"""def GeomSubset "Top" ({BINDS}) {{
        uniform token familyName = "materialBind"
        int[] indices = [5]
        rel material:binding = </World/{material}>
    }}"""


def material(tmp_path, body, seconds=None, **wanted):
    requirement = {"check": "material", "select": "/World/Item", **wanted}
    return row(tmp_path, body, requirement, seconds=seconds)


def texture(tmp_path, body, seconds=None, **wanted):
    requirement = {"check": "texture", "select": "/World/Item", "image": "r.png", **wanted}
    return row(tmp_path, body, requirement, seconds=seconds)


@pytest.fixture
def artwork(tmp_path):
    """Sixteen squares of different colours, saved as the reference."""
    squares = np.random.default_rng(1).integers(0, 256, (4, 4, 3), dtype=np.uint8)
    image = Image.fromarray(squares).resize((64, 64), Image.Resampling.NEAREST)
    image.save(tmp_path / "r.png")
    return image


def test_with_nothing_asked_every_face_needs_a_material(tmp_path):
    found = material(tmp_path, plain(tuple(RED)) + group("Item", box("Box", more=subset("Paint"))))
    assert found.status == "FAIL"
    assert "on 5 of 6 faces of /World/Item/Box has no material" in found.findings[0].message


@pytest.mark.parametrize(("red", "status"), [(0.85, "PASS"), (0.87, "FAIL"), ("nan", "FAIL")])
def test_the_tolerance_is_on_the_mean_of_the_channels(tmp_path, red, status):
    body = paint(f"color3f inputs:diffuseColor = ({red}, 0.05, 0.05)") + painted()
    assert material(tmp_path, body, color=RED).status == status


def test_an_unknown_shader_leaves_the_colour_open_but_not_the_binding(tmp_path):
    body = plain(tuple(RED), shader="PxrSurface") + painted()
    assert material(tmp_path, body, color=RED).status == "UNKNOWN"
    assert material(tmp_path, body, material="/World/Paint").status == "PASS"


def test_a_colour_that_changes_within_the_interval(tmp_path):
    body = plain({0: tuple(RED), 1: (0, 0, 1), 2: tuple(RED)}) + painted()
    assert material(tmp_path, body, seconds=2, color=RED, at=0).status == "PASS"
    found = material(tmp_path, body, seconds=2, color=RED)
    assert (found.status, found.findings[0].time) == ("FAIL", 1)


def test_a_colour_that_fades_until_it_is_hidden(tmp_path):
    vanishing = attribute("token", "visibility", {0: "inherited", 1: "invisible"})
    body = plain({0: tuple(RED), 1: (0, 0, 1)}) + painted(vanishing)
    assert material(tmp_path, body, seconds=2, color=RED, during=[0, 2]).status == "FAIL"


@pytest.mark.parametrize(("color", "status"), [(tuple(RED), "PASS"), ((0, 0, 1), "FAIL")])
def test_a_colour_read_from_a_primvar(tmp_path, color, status):
    reader = 'token info:id = "UsdPrimvarReader_float3"\nstring inputs:varname = "displayColor"'
    body = paint(source=reader) + painted(f"color3f[] primvars:displayColor = [{color}]")
    assert material(tmp_path, body, color=RED).status == status


@pytest.mark.parametrize(
    ("left", "right", "status"),
    [
        ((231, 63, 63), (231, 63, 63), "PASS"),
        ((231, 63, 63), (0, 0, 255), "UNKNOWN"),
        ((0, 255, 0), (0, 0, 255), "FAIL"),
        ((204, 13, 13), (204, 13, 13), "UNKNOWN"),
    ],
    ids=["all match", "some match", "none matches", "matches only before decoding"],
)
def test_a_textured_colour(tmp_path, left, right, status):
    Image.fromarray(np.array([[left, right]], np.uint8)).save(tmp_path / "t.png")
    assert material(tmp_path, printed() + painted(), color=RED).status == status


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.resize((128, 128), Image.Resampling.NEAREST),
        lambda image: image.resize((32, 32), Image.Resampling.NEAREST),
        lambda image: image.quantize(16),
        lambda image: Image.merge("RGBA", (*image.split(), Image.new("L", image.size, 90))),
    ],
    ids=["larger", "smaller", "palette", "gloss in alpha"],
)
def test_the_same_picture_in_another_form(tmp_path, artwork, convert):
    convert(artwork).save(tmp_path / "t.png")
    assert texture(tmp_path, printed() + painted()).status == "PASS"


def test_sixteen_bits_are_scaled(tmp_path, artwork):
    grey = artwork.convert("L")
    grey.save(tmp_path / "r.png")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / "t.png")
    assert texture(tmp_path, printed() + painted()).measured == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (Image.Transpose.FLIP_LEFT_RIGHT, "mirrored left to right"),
        (Image.Transpose.ROTATE_90, "turned 90° anticlockwise"),
    ],
)
def test_a_rearranged_picture_is_named(tmp_path, artwork, change, words):
    artwork.transpose(change).save(tmp_path / "t.png")
    found = texture(tmp_path, printed() + painted())
    assert found.status == "FAIL"
    assert words in found.findings[0].message


def test_the_right_file_tinted_by_its_shader(tmp_path, artwork):
    found = texture(tmp_path, printed("r.png", "float4 inputs:scale = (1, 0, 0, 1)") + painted())
    assert found.status == "FAIL"
    assert "its shader tints it" in found.findings[0].message


def test_a_logo_that_exists_only_in_alpha(tmp_path):
    logo = np.zeros((8, 8, 4), np.uint8)
    logo[:, :4, 3] = 255
    Image.fromarray(logo).save(tmp_path / "r.png")
    Image.fromarray(logo[:, ::-1]).save(tmp_path / "t.png")
    assert texture(tmp_path, printed() + painted()).status == "FAIL"


def test_one_grey_pixel_is_not_a_fine_pattern(tmp_path):
    Image.fromarray(np.indices((32, 32)).sum(axis=0) % 2 == 0).save(tmp_path / "r.png")
    Image.new("L", (1, 1), 128).save(tmp_path / "t.png")
    assert texture(tmp_path, printed() + painted()).status == "FAIL"


def test_a_small_patch_that_differs_fails(tmp_path, artwork):
    pixels = np.array(artwork)
    pixels[:4, -4:] += 128
    Image.fromarray(pixels).save(tmp_path / "t.png")
    found = texture(tmp_path, printed() + painted())
    assert found.status == "FAIL"
    assert "top right" in found.findings[0].message


@pytest.mark.parametrize(
    ("looks", "status"),
    [(printed("t.exr"), "UNKNOWN"), (printed("gone.png"), "FAIL"), (plain((1, 0, 0)), "FAIL")],
    ids=["unreadable", "missing", "untextured"],
)
def test_no_picture_to_compare(tmp_path, artwork, looks, status):
    (tmp_path / "t.exr").write_bytes(b"v/1\x01 and pixels")
    assert texture(tmp_path, looks + painted()).status == status


def test_a_label_on_one_face_passes_but_a_bare_gprim_does_not(tmp_path, artwork):
    labelled = box("Box", more=uvs() + subset("Paint"))
    assert texture(tmp_path, printed("r.png") + group("Item", labelled)).status == "PASS"
    both = group("Item", labelled, box("Bare"))
    assert texture(tmp_path, printed("r.png") + both).status == "FAIL"


@pytest.mark.parametrize(
    "name", ["srgb_rec709_scene", "g22_ap1_scene", "lin_ap0_scene", "srgb_p3d65_scene", "data"]
)
def test_colour_spaces_convert_as_usd_does(name):
    colors = np.random.default_rng(2).random((20, 3)) ** 3
    working, space = Gf.ColorSpace("lin_rec709_scene"), Gf.ColorSpace(name)
    wanted = [working.Convert(space, Gf.Vec3f(*color)).GetRGB() for color in colors]
    assert space_named(name).to_linear(colors) == pytest.approx(np.array(wanted), abs=1e-4)


IN_SRGB = 'prepend apiSchemas = ["ColorSpaceAPI"]', 'token colorSpace:name = "srgb_rec709_scene"'
HALF, HALF_DECODED = [0.502] * 3, [0.216] * 3


@pytest.mark.parametrize(
    ("tag", "color", "status"),
    [
        ("", HALF_DECODED, "PASS"),
        ("", HALF, "FAIL"),
        ('(colorSpace = "lin_rec709_scene")', HALF, "PASS"),
        ('(colorSpace = "studio_special")', HALF, "UNKNOWN"),
    ],
)
def test_a_colour_space_is_inherited_unless_the_input_states_one(tmp_path, tag, color, status):
    looks = paint(f"color3f inputs:diffuseColor = {tuple(HALF)} {tag}")
    looks = looks.replace('"Paint" {', '"Paint" ({}) {{\n{}'.format(*IN_SRGB))
    assert material(tmp_path, looks + painted(), color=color).status == status


def test_a_primvar_has_a_colour_space_too(tmp_path):
    reader = 'token info:id = "UsdPrimvarReader_float3"\nstring inputs:varname = "displayColor"'
    colors = f'color3f[] primvars:displayColor = [{tuple(HALF)}] (colorSpace = "srgb_texture")'
    body = paint(source=reader) + painted(colors)
    assert material(tmp_path, body, color=HALF_DECODED).status == "PASS"


@pytest.mark.parametrize(
    ("pixel", "more", "color"),
    [
        (np.full((1, 1, 3), 128, np.uint8), "", HALF_DECODED),
        (np.full((1, 1), 128, np.uint8), "", HALF),
        (np.full((1, 1), 128 * 257, np.uint16), "", HALF),
        (np.full((1, 1), 128, np.uint8), 'token inputs:sourceColorSpace = "sRGB"', HALF_DECODED),
    ],
    ids=["rgb", "grey", "sixteen bits", "grey said to be sRGB"],
)
def test_auto_decodes_only_eight_bit_colour(tmp_path, pixel, more, color):
    Image.fromarray(pixel).save(tmp_path / "t.png")
    assert material(tmp_path, printed(more=more) + painted(), color=color).status == "PASS"


@pytest.mark.parametrize(
    ("shader", "weight"), [("standard_surface", "base"), ("open_pbr_surface", "base_weight")]
)
def test_materialx_colour_space_and_base_weight(tmp_path, shader, weight):
    (tmp_path / "m.mtlx").write_text(f"""<materialx colorspace="acescg">
      <{shader} name="S"><input name="{weight}" type="float" value="0.5"/>
        <input name="base_color" type="color3" value="0.6131, 0.0702, 0.0206"/></{shader}>
      <surfacematerial name="M"><input name="surfaceshader" nodename="S"/></surfacematerial>
    </materialx>""")
    looks = 'def "Paint" (references = @./m.mtlx@</MaterialX/Materials/M>) {}\n'
    assert material(tmp_path, looks + painted(), color=[0.5, 0, 0]).measured < 1e-3


@pytest.mark.parametrize("shader", ["", "UsdPreviewSurfce", "UsdUVTexture", "ND_image_color3"])
def test_a_material_with_no_working_shader_is_none(tmp_path, shader):
    found = material(tmp_path, plain(tuple(RED), shader=shader) + painted())
    assert (found.status, found.findings[0].code) == ("FAIL", "no-shader")


def test_a_look_passes_over_a_long_animation_of_what_does_not_matter(tmp_path, artwork):
    flicker = attribute("float", "inputs:roughness", {n / 24: n % 2 for n in range(2400)})
    body = printed("r.png", surface=f"\n{flicker}") + painted()
    assert texture(tmp_path, body, seconds=100).status == "PASS"


def plate(text, size=14, ground="white", ink="black"):
    image = Image.new("RGB", (192, 64), ground)
    ImageDraw.Draw(image).text((20, 20), text, ink, ImageFont.load_default(size))
    return image


@pytest.mark.parametrize("colors", [("white", "black"), ("red", "white")])
@pytest.mark.parametrize(
    ("size", "name"), [((192, 64), "t.jpg"), ((96, 32), "t.png"), ((250, 100), "t.jpg")]
)
def test_a_changed_digit_is_told_from_compression_and_resizing(tmp_path, colors, size, name):
    plate("MAX 500 kg", 18, *colors).save(tmp_path / "r.png")
    for text, status in (("MAX 500 kg", "PASS"), ("MAX 900 kg", "FAIL")):
        plate(text, 18, *colors).resize(size).save(tmp_path / name)
        assert texture(tmp_path, printed(name) + painted()).status == status


def test_tolerance_zero_means_the_same_pixels(tmp_path, artwork):
    body, pixels = printed() + painted(), np.array(artwork)
    artwork.convert("RGBA").save(tmp_path / "t.png")
    assert texture(tmp_path, body, tolerance=0).status == "PASS"
    artwork.resize((128, 128), Image.Resampling.NEAREST).save(tmp_path / "t.png")
    assert texture(tmp_path, body, tolerance=0).status == "FAIL"
    pixels[5, 5, 0] ^= 1
    Image.fromarray(pixels).save(tmp_path / "t.png")
    assert texture(tmp_path, body, tolerance=0).status == "FAIL"


def scaled(u, v, shift=0):
    return uvs([(x * u + shift, y * v) for x, y in WHOLE] * 6)


REPEATS = 'token inputs:wrapS = "repeat"\ntoken inputs:wrapT = "mirror"'
FADES = attribute("float", "inputs:opacity", {0: 1, 1: 0})


@pytest.mark.parametrize(
    ("looks", "mesh", "status"),
    [
        (printed("r.png"), "", "FAIL"),
        (printed("r.png"), uvs().replace(":st", ":map1"), "FAIL"),
        (printed("r.png"), uvs(WHOLE), "FAIL"),
        (printed("r.png").replace(READS_UVS, ""), uvs(), "FAIL"),
        (printed("r.png"), scaled(0, 0), "FAIL"),
        (printed("r.png"), scaled(1, 0.05), "FAIL"),
        (printed("r.png"), scaled(0.45, 1), "UNKNOWN"),
        (printed("r.png"), scaled(1, 1, 5), "FAIL"),
        (printed("r.png"), scaled(1000, 1000), "FAIL"),
        (printed("r.png", REPEATS), scaled(1, 1, 5.5), "PASS"),
        (printed("r.png", REPEATS), scaled(20, 20, -7), "PASS"),
        (printed("r.png"), uvs(WHOLE + [(0, 0)] * 20), "PASS"),
        (printed("r.png", "float4 inputs:scale = (0, 0, 0, 1)"), uvs(), "FAIL"),
        (printed("r.png", surface="\nfloat inputs:opacity = 0.05"), uvs(), "FAIL"),
        (printed("r.png", surface="\nfloat inputs:opacity = 0.5"), uvs(), "PASS"),
        (printed("r.png", surface=f"\n{FADES}"), uvs(), "FAIL"),
    ],
    ids=[
        "no uvs", "other name", "too few", "not connected", "collapsed", "sliver", "half",
        "outside", "speck", "wrapped", "tiled", "one side", "black", "faint", "translucent",
        "fades",
    ],
)  # fmt: skip
def test_the_picture_must_be_shown(tmp_path, artwork, looks, mesh, status):
    assert texture(tmp_path, looks + painted(mesh), seconds=1).status == status


def test_meshes_may_share_the_picture(tmp_path, artwork):
    halves = (box(f"B{n}", more=scaled(0.5, 1, n / 2)) for n in (0, 1))
    item = group("Item", *halves, more="rel material:binding = </World/Paint>", meta=BINDS)
    assert texture(tmp_path, printed("r.png") + item).status == "PASS"


def test_a_cut_out_must_leave_the_picture(tmp_path, artwork):
    cut = "\nfloat inputs:opacity.connect = </World/Paint/Source.outputs:a>"
    body = printed(more="float outputs:a", surface=cut) + painted()
    pixels = np.array(artwork.convert("RGBA"))
    pixels[:, :20, 3] = 0
    Image.fromarray(pixels).save(tmp_path / "t.png")
    assert texture(tmp_path, body).status == "UNKNOWN"
    Image.fromarray(pixels).save(tmp_path / "r.png")
    assert texture(tmp_path, body).status == "PASS"


@pytest.mark.parametrize("size", [9, 12])
def test_a_small_digit_cannot_hide_in_the_noise_of_a_jpeg(tmp_path, size):
    colors = (200, 60, 60), (40, 140, 60)
    plate("MAX 500 kg", size, *colors).save(tmp_path / "r.png")
    for text, passes in (("MAX 500 kg", size > 9), ("MAX 900 kg", False)):  # 9 pixels are erased.
        plate(text, size, *colors).save(tmp_path / "t.jpg", quality=50)
        assert (texture(tmp_path, printed("t.jpg") + painted()).status == "PASS") == passes


@pytest.mark.parametrize(("width", "status"), [(0.47, "UNKNOWN"), (0.9, "PASS")])
def test_a_label_may_lose_its_margin_but_none_of_its_text(tmp_path, width, status):
    plate("MAX 500 kg", 18).save(tmp_path / "r.png")
    assert texture(tmp_path, printed("r.png") + painted(scaled(width, 1))).status == status
    atlas = texture(tmp_path, printed("r.png") + painted(scaled(width, 1)), min_shown=0.5)
    assert atlas.status == "PASS"
