import numpy as np
import pytest
from PIL import Image
from support import attribute, box, group, row

BINDS = 'prepend apiSchemas = ["MaterialBindingAPI"]'
RED = [0.8, 0.05, 0.05]
TEXTURED = "color3f inputs:diffuseColor.connect = </World/Paint/Source.outputs:rgb>"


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


def printed(file="t.png", more=""):
    return paint(source=f'token info:id = "UsdUVTexture"\nasset inputs:file = @./{file}@\n{more}')


def painted(more=""):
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


def texture(tmp_path, body):
    return row(tmp_path, body, {"check": "texture", "select": "/World/Item", "image": "r.png"})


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


def test_a_small_patch_that_differs_is_pointed_out(tmp_path, artwork):
    pixels = np.array(artwork)
    pixels[:4, -4:] += 128
    Image.fromarray(pixels).save(tmp_path / "t.png")
    found = texture(tmp_path, printed() + painted())
    assert found.status == "PASS"
    assert any("top right" in note for note in found.notes)


@pytest.mark.parametrize(
    ("looks", "status"),
    [(printed("t.exr"), "UNKNOWN"), (printed("gone.png"), "FAIL"), (plain((1, 0, 0)), "FAIL")],
    ids=["unreadable", "missing", "untextured"],
)
def test_no_picture_to_compare(tmp_path, artwork, looks, status):
    (tmp_path / "t.exr").write_bytes(b"v/1\x01 and pixels")
    assert texture(tmp_path, looks + painted()).status == status


def test_a_label_on_one_face_passes_but_a_bare_gprim_does_not(tmp_path, artwork):
    labelled = box("Box", more=subset("Paint"))
    assert texture(tmp_path, printed("r.png") + group("Item", labelled)).status == "PASS"
    both = group("Item", labelled, box("Bare"))
    assert texture(tmp_path, printed("r.png") + both).status == "FAIL"
