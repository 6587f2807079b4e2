import zipfile

import numpy as np
import pytest
from PIL import Image
from render.studio import (
    BLUE,
    GREEN,
    RED,
    YELLOW,
    color_at,
    cut_out,
    hue_at,
    material,
    mesh,
    name_at,
    quarters,
    renderer,
    sheet,
    shot,
)
from support import CORPUS, box, group, ops

from sceneproof.acceptance.opening import load_scene
from sceneproof.render.renderer import Renderer, render
from sceneproof.render.views import framing, outline, view

QUARTERS = [(0.25, 0, 0.75), (0.75, 0, 0.75), (0.25, 0, 0.25), (0.75, 0, 0.25)]
BLACK = (0, 0, 0)
STRIP = [(x, 0, z) for x in range(4) for z in (0, 1)]
STRIP_FACES = [[0, 2, 3, 1], [2, 4, 5, 3], [4, 6, 7, 5]]
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the corpus is not there")


def paint(name, color):
    return material(name, f"color3f inputs:diffuseColor = {tuple(each / 255 for each in color)}")


@pytest.mark.parametrize(
    ("wrap", "placing", "hues"),
    [
        (None, "", [RED, GREEN, BLUE, YELLOW]),
        ("repeat", "float2 inputs:translation = (0.5, 0)", [GREEN, RED, YELLOW, BLUE]),
        ("clamp", "float2 inputs:translation = (0.5, 0)", [GREEN, GREEN, YELLOW, YELLOW]),
        ("black", "float2 inputs:translation = (0.5, 0)", [GREEN, BLACK, YELLOW, BLACK]),
        ("mirror", "float2 inputs:translation = (0, 1)", [BLUE, YELLOW, RED, GREEN]),
        ("repeat", "float inputs:rotation = 90", [BLUE, RED, YELLOW, GREEN]),
        ("clamp", "float2 inputs:scale = (0.5, 1)", [RED, RED, BLUE, BLUE]),
    ],
)
def test_places_a_texture(tmp_path, wrap, placing, hues):
    quarters(tmp_path / "q.png")
    frame = shot(tmp_path, material("M", "", "q.png", wrap, placing) + sheet("S", look="M"))
    assert [hue_at(frame, point) for point in QUARTERS] == hues


def test_a_colour_that_faces_the_viewer_comes_out_near_its_own(tmp_path):
    Image.new("RGB", (4, 4), (200, 120, 60)).save(tmp_path / "c.png")
    frame = shot(tmp_path, material("M", image="c.png") + sheet("S", look="M"))
    assert color_at(frame, (0.5, 0, 0.8)) == pytest.approx((200, 120, 60), abs=10)


def test_a_fine_texture_far_away_is_its_mean_and_not_noise(tmp_path):
    speckle = np.random.default_rng(0).integers(2, size=(1024, 1024)).astype(np.uint8) * 255
    Image.fromarray(speckle).save(tmp_path / "n.png")
    frame = shot(tmp_path, material("M", image="n.png") + sheet("S", look="M"), ground=False)
    assert frame.color[16:48, 16:48, 0].std() < 8


def test_reads_udim_tiles_from_a_package(tmp_path):
    Image.new("RGB", (4, 4), RED).save(tmp_path / "t.1001.png")
    Image.new("RGB", (4, 4), GREEN).save(tmp_path / "t.1002.png")
    Image.new("RGB", (4, 4), BLUE).save(tmp_path / "t.1011.png")
    uvs = [(0, 0), (2, 0), (2, 2), (0, 2)]
    renderer(tmp_path, material("M", image="t.<UDIM>.png") + sheet("S", look="M", uvs=uvs))
    (tmp_path / "out").mkdir()
    with zipfile.ZipFile(tmp_path / "out" / "p.usdz", "w") as package:
        for file in (tmp_path / "scene.usda", *tmp_path.glob("*.png")):
            package.write(file, file.name)
    snapshot = Renderer(load_scene(tmp_path / "out" / "p.usdz", None)).at(0.0)
    frame = render(snapshot, view(snapshot, "front", size=(64, 64)))
    assert [hue_at(frame, point) for point in QUARTERS] == [BLUE, BLACK, RED, GREEN]


def test_subsets_and_face_colours_keep_their_faces_past_a_hole(tmp_path):
    more = """int[] holeIndices = [0]
color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0), (0, 0, 1)] (interpolation = "uniform")
def GeomSubset "Last" (prepend apiSchemas = ["MaterialBindingAPI"])\n{
uniform token elementType = "face"\nuniform token familyName = "materialBind"
int[] indices = [2]\nrel material:binding = </World/Y>\n}"""
    frame = shot(tmp_path, paint("Y", YELLOW) + mesh("S", STRIP, STRIP_FACES, more=more))
    assert [hue_at(frame, (x, 0, 0.5)) for x in (1.5, 2.5)] == [GREEN, YELLOW]


def test_instances_share_a_mesh_and_keep_their_own_colours(tmp_path):
    def copy(name, x, more):
        meta = "instanceable = true\nreferences = </World/Source>\n"
        meta += 'prepend apiSchemas = ["MaterialBindingAPI"]'
        return group(name, more=f"{ops(translate=(x, 0, 0))}\n{more}", meta=meta)

    body = f'class "Source"\n{{\n{sheet("S")}}}\n' + paint("B", BLUE)
    body += copy("One", 0, "color3f[] primvars:displayColor = [(1, 0, 0)]")
    body += copy("Two", 1, "color3f[] primvars:displayColor = [(0, 1, 0)]")
    body += copy("Three", 2, "rel material:binding = </World/B>")
    frame = shot(tmp_path, body)
    assert [hue_at(frame, (x, 0, 0.5)) for x in (0.5, 1.5, 2.5)] == [RED, GREEN, BLUE]
    assert len(frame.snapshot.pool.triangles) == 2


def test_a_colour_changes_with_time(tmp_path):
    keys = "color3f inputs:diffuseColor.timeSamples = {0: (1, 0, 0), 24: (0, 0, 1)}"
    studio = renderer(tmp_path, material("M", keys) + sheet("S", look="M"), seconds=1)
    shots = [render(s, view(s, "front", size=(16, 16))) for s in (studio.at(0), studio.at(1))]
    assert [hue_at(frame, (0.5, 0, 0.5)) for frame in shots] == [RED, BLUE]


def test_a_cut_out_hides_and_shades_only_where_it_is_solid(tmp_path):
    half = np.zeros((8, 8, 4), np.uint8)
    half[:, :4] = (*RED, 255)
    Image.fromarray(half).save(tmp_path / "h.png")
    wall = sheet("Wall", y=0.001, more="color3f[] primvars:displayColor = [(0, 0.5, 0)]")
    decal = material("M", cut_out("M"), "h.png") + sheet("Decal", look="M")
    bare, frame = shot(tmp_path, wall), shot(tmp_path, wall + decal)
    assert [name_at(frame, point) for point in QUARTERS[:2]] == ["Decal", "Wall"]
    assert color_at(frame, QUARTERS[1]).tolist() == color_at(bare, QUARTERS[1]).tolist()


def test_glass_tints_what_is_behind_it_and_emission_needs_no_light(tmp_path):
    lamp = "color3f inputs:diffuseColor = (0, 0, 0)\ncolor3f inputs:emissiveColor = (0.7, 0, 0)"
    glass = "color3f inputs:diffuseColor = (0, 0, 1)\nfloat inputs:opacity = 0.3"
    body = material("L", lamp) + material("G", glass) + sheet("Lamp", look="L")
    frame = shot(tmp_path, body + sheet("Pane", (0.5, 1), y=-0.1, look="G"))
    assert color_at(frame, QUARTERS[0])[0] == pytest.approx(218, abs=4)
    assert hue_at(frame, QUARTERS[1]) == (255, 0, 255)
    assert name_at(frame, QUARTERS[1]) == "Pane"
    assert frame.pixels_of(frame.snapshot.parts[:1]).sum() == (frame.ids >= 0).sum()


def test_gloss_and_metal_can_be_told_from_matte(tmp_path):
    def ball(inputs):
        body = 'def Sphere "B"\n{\nrel material:binding = </World/M>\n}\n'
        frame = shot(tmp_path, body + material("M", inputs))
        return frame.color[frame.ids == 0].astype(int)

    matte, glossy = (ball(f"float inputs:roughness = {value}") for value in (1, 0.2))
    metal = ball("float inputs:roughness = 1\nfloat inputs:metallic = 1")
    assert np.abs(glossy - matte).max() > 60
    assert np.abs(metal - matte).mean() > 5


def test_normals_are_flat_unless_authored_or_subdivided(tmp_path):
    roof = [(x, -0.3 * (x == 1), z) for x in range(3) for z in (0, 1)]

    def step(more):
        frame = shot(tmp_path, mesh("S", roof, STRIP_FACES[:2], more=more), ground=False)
        return abs(color_at(frame, (0.95, 0, 0.5)) - color_at(frame, (1.05, 0, 0.5))).max()

    assert step("") > 5
    assert step('uniform token subdivisionScheme = "catmullClark"') <= 2
    assert step(f'normal3f[] normals = {[(0, -1, 0)] * 6} (interpolation = "vertex")') <= 2


def test_edges_are_smoothed_and_things_cast_shadows(tmp_path):
    body = box("Floor", (-3, -3, -0.1), (3, 3, 0)) + box("Box", (-0.5, -0.5, 0), (0.5, 0.5, 2))
    frame, draft = (shot(tmp_path, body, "top", (96, 96), quality=q) for q in ("normal", "draft"))
    assert color_at(frame, (0.4, 0.9, 0))[0] < color_at(frame, (-2, -2, 0))[0] - 30
    assert color_at(draft, (0.4, 0.9, 0))[0] == color_at(draft, (-2, -2, 0))[0]
    tilted = sheet("S", more=ops(rotateY=20))
    soft, hard = (shot(tmp_path, tilted, quality=q, ground=False) for q in ("normal", "draft"))
    assert len(np.unique(hard.color[..., 0])) == 2 < 6 < len(np.unique(soft.color[..., 0]))


@pytest.mark.parametrize(
    ("look", "uvs", "note"),
    [
        (material("M", kind="Marble"), None, "whose shader, Marble, cannot be read here"),
        (material("M", image="gone.png"), None, "Drawn magenta: /World/S has a texture, gone.png"),
        (material("M", image="bad.png"), None, "bad.png, that cannot be read"),
        (material("M", image="../q.png"), None, "it lies outside the bundle"),
        (material("M", image="q.png"), None, 'no primvar "st" that fits its faces'),
        (material("M", image="q.png"), [(0, 0), (1, 1)], 'no primvar "st" that fits its faces'),
        (material("M", image="q.png"), [(0, 0), (3, 0), (3, 3), (0, 3)], "no wrap mode"),
        (material("M", "color3f inputs:diffuseColor = (nan, 0, 0)"), None, "is not a number"),
    ],
    ids=range(8),
)
def test_states_each_fallback(tmp_path, look, uvs, note):
    (folder := tmp_path / "bundle").mkdir()
    quarters(tmp_path / "q.png")
    quarters(folder / "q.png")
    (folder / "bad.png").write_bytes(b"no picture")
    frame = shot(folder, look + sheet("S", look="M", uvs=uvs))
    assert name_at(frame, (0.5, 0, 0.5)) == "S"
    assert [note in each for each in frame.snapshot.notes] == [True]


def test_says_that_a_normal_map_is_left_out(tmp_path):
    quarters(tmp_path / "q.png")
    bumpy = material("M", "normal3f inputs:normal.connect = </World/M/Image.outputs:rgb>", "q.png")
    body = bumpy + material("Flat", "normal3f inputs:normal = (0, 0, 1)")
    body += sheet("S", look="M") + sheet("T", (1, 2), look="Flat")
    notes = renderer(tmp_path, body).at(0.0).notes
    assert notes == ["Drawn without its normal map or displacement: /World/M."]


@needs_corpus
def test_the_arrows_of_the_texture_transform_test_point_at_their_marks():
    scene = load_scene(CORPUS / "test_assets/TextureTransformTest/TextureTransformTest.usd", CORPUS)
    snapshot = Renderer(scene).at(0.0)
    centres = dict(
        zip((p.prim.GetName() for p in snapshot.parts), snapshot.corners.mean(1), strict=True)
    )
    marks = [part for part in snapshot.parts if "___" in part.path]
    frame = render(snapshot, view(snapshot, "front", size=(800, 540)), hide=marks)
    for name in ("Rotation", "Scale", "All"):
        # The file has lost its hierarchy, so a mark's place is relative to its square.
        mark = centres[name] + centres[f"{name}___Correct"]
        x, y, _ = frame.camera.project(centres[name])
        square = frame.color[int(y) - 100 : int(y) + 100, int(x) - 100 : int(x) + 100, 0]
        arrow = np.argwhere(square < 80)[:, ::-1] + (x - 100, y - 100)
        _, _, (_, across) = np.linalg.svd(arrow - arrow.mean(axis=0), full_matrices=False)
        to_mark = frame.camera.project(mark)[:2] - arrow.mean(axis=0)
        assert abs(to_mark @ across) < 10  # Pixels. The smallest mark is 21 wide.
    hues = [hue_at(frame, centres[f"Offset_{name}"] + (0, 0.4, 0)) for name in ("U", "V", "UV")]
    assert hues == [GREEN, BLUE, (0, 255, 255)]


@needs_corpus
def test_roughness_from_a_texture_matches_the_same_constant():
    scene = load_scene(CORPUS / "test_assets/RoughnessTest/RoughnessTest.usdz", CORPUS)
    snapshot = Renderer(scene).at(0.0)
    # From below, the sun's highlight falls on the seam between the two halves.
    camera = framing(snapshot, outline(snapshot), np.array([0.4, -1, -0.55]), (480, 270))
    frame = render(snapshot, camera, quality="draft")
    bands = []
    for value in ("000", "033", "066"):
        halves = [
            frame.pixels_of([part for part in snapshot.parts if name + value in part.path])
            for name in ("Tex", "Const")
        ]
        seam = np.nonzero(halves[0])[1].max()
        near = np.abs(np.arange(480) - seam) < 8
        bands.append([np.median(frame.color[half & near][:, 0]) for half in halves])
    assert [texture for texture, _ in bands] == pytest.approx([c for _, c in bands], abs=8)
    assert np.diff(bands, axis=0).max() < -16
