"""Assets and floors from generators, and all the ways in which those fail."""

import base64
import io
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.assets.sources import ImageService, MeshService, Sources, SourceSettings
from sceneproof.builder.assets.supply import find_asset, floor_texture
from sceneproof.cli.flags import SourceFlags

KEY, DRAW = "sk-secret-0123456789", "/v1/images/generations"
BOX = [{"shape": "box", "size": [1, 1, 1]}]


def png(size=(64, 64)):
    """Dark at the left and light at the right."""
    file = io.BytesIO()
    Image.linear_gradient("L").rotate(90).resize(size).save(file, "PNG")
    return file.getvalue()


def b64(data):
    return base64.b64encode(data).decode()


GLB = trimesh.creation.box([1, 2, 0.5]).export(file_type="glb")  # Y is up.
IMAGE = {"data": [{"b64_json": b64(png())}]}
DONE = {"status": "completed", "model_base64": b64(GLB)}


def routes(**changes):
    paths = {"draw": DRAW, "send": "/send", "status": "/status/j1"}
    usual = {"draw": [IMAGE], "send": [{"uid": "j1"}], "status": [{"status": "processing"}, DONE]}
    return {paths[name]: answers for name, answers in (usual | changes).items()}


def sources_at(server, timeout=30.0, **more):
    return Sources(
        images=ImageService(f"{server.url}/v1", "painter", KEY, timeout, most_bytes=100_000),
        meshes=MeshService(server.url, KEY, timeout, most_bytes=100_000, pause=0.01),
        **more,
    )


def test_a_generated_mesh_is_upright_life_size_and_on_the_floor(serve):
    server, notes, spent = serve(routes()), [], []
    asset = find_asset("a red chair", sources_at(server, spend=spent.append), notes.append)
    assert asset.box == pytest.approx(np.array([[-0.225, -0.1125, 0], [0.225, 0.1125, 0.9]]))
    assert (asset.origin, spent) == ("generated", ["image", "mesh"])
    red, green, _ = material_of(asset.prims[0]).color
    assert red > 5 * green
    assert "was generated" in notes[0]
    drawn, sent, *polls = server.heard
    assert drawn.body["model"] == "painter" and "response_format" not in drawn.body
    assert drawn.body["prompt"].endswith("a red chair") and drawn.key == f"Bearer {KEY}"
    assert Image.open(io.BytesIO(base64.b64decode(sent.body["image"], validate=True))).width == 64
    assert len(polls) == 2


@pytest.mark.parametrize(
    ("description", "height", "guessed"),
    [
        ("a chair, 60 cm tall", 0.6, False),
        ("a 2 m wide thing", 4, False),
        ("a 6-foot statue", 1.8288, False),
        ("a mug on a table", 0.12, False),
        ("a 0 m gizmo with 3 mugs", 1, True),
    ],
)
def test_the_size_comes_from_the_description(serve, description, height, guessed):
    notes = []
    asset = find_asset(description, sources_at(serve(routes())), notes.append)
    assert asset.box[1, 2] == pytest.approx(height)
    assert ("guess" in notes[0]) == guessed


def test_an_address_that_ends_in_generate_is_asked_once(serve):
    server = serve({DRAW: [IMAGE], "/generate": [GLB]})
    sources = replace(sources_at(server), meshes=MeshService(f"{server.url}/generate"))
    ((_, mesh),) = find_asset("a chair", sources).meshes
    assert len(mesh.triangles) == 12


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"draw": [(401, {"error": {"message": f"bad {KEY}"}})]}, "HTTP 401 (bad [key])"),
        ({"draw": [b"<html>\x1b[2J"]}, "image service sent something that is not a reply"),
        ({"draw": [{"data": []}]}, "sent no image"),
        ({"draw": [{"data": [{"b64_json": "é"}]}]}, "not base64"),
        ({"draw": [{"data": [{"b64_json": b64(png()[:60])}]}]}, "no PNG, JPEG or WebP"),
        ({"draw": [{"data": [{"b64_json": b64(png((5000, 1)))}]}]}, "over 4096 pixels"),
        ({"draw": [b" " * 200_000]}, "sent over 0.1 MB"),
        ({"draw": ["hang"]}, "image service gave no result within 0.5 s"),
        ({"draw": [(200, "trickle")]}, "image service gave no result within 0.5 s"),
        ({"send": [(404, {"text": "HIGH TRAFFIC", "error_code": 1})]}, "404 (HIGH TRAFFIC)"),
        ({"send": [{"uid": 7}]}, "mesh service started no job"),
        ({"status": [{"status": "processing"}]}, "mesh service gave no result within 0.5 s"),
        ({"status": [{"status": "error", "message": "out of memory"}]}, "(out of memory)"),
        ({"status": [DONE | {"model_base64": b64(b"junk")}]}, "cannot be read"),
        ({"status": [DONE | {"model_base64": b64(GLB[:-40])}]}, "cannot be read"),
    ],
)
def test_a_failure_is_told_and_the_next_source_tried(serve, changes, told):
    sources, notes = sources_at(serve(routes(**changes)), 0.5 if "within" in told else 30), []
    asset = find_asset("a chair", replace(sources, write_parts=lambda _: BOX), notes.append)
    assert asset.origin == "model"
    assert told in notes[0] and KEY not in notes[0] and notes[0].isprintable()


def test_when_all_fail_the_agent_is_told_why_and_to_give_parts(serve, tmp_path):
    sources = sources_at(serve({}), library=tmp_path, write_parts=lambda _: "no")
    with pytest.raises(InputError, match=r"asset folder.*HTTP 404.*writes parts.*Give `parts`"):
        find_asset("a chair", sources)


def test_with_no_source_a_description_is_refused():
    with pytest.raises(InputError, match=r"no asset folder, generator or model.*Give `parts`"):
        find_asset("a chair", Sources())


def test_what_spend_raises_stops_the_call(serve):
    def broke(what):
        raise InputError(f"no {what} is left")

    server = serve(routes())
    for ask in (find_asset, floor_texture):
        with pytest.raises(InputError, match="no image is left"):
            ask("a chair", sources_at(server, spend=broke))
    assert server.heard == []


def test_a_link_to_the_service_is_fetched_without_the_key(serve):
    server = serve({DRAW: [{"data": [{"url": "/files/1.png"}]}], "/files/1.png": [png()]})
    assert floor_texture("sand", sources_at(server)).note == ""
    assert [(each.path, each.key) for each in server.heard[1:]] == [("/files/1.png", None)]


def test_links_and_redirects_to_other_private_places_are_not_followed(serve, tmp_path):
    other, file = serve({"/1.png": [png()]}), tmp_path / "1.png"
    file.write_bytes(png())
    link = f"{other.url}/1.png"
    for each in (link, link.replace("http", "https"), file.as_uri()):
        server = serve({DRAW: [{"data": [{"url": each}]}]})
        assert "gave a link that is neither" in floor_texture("sand", sources_at(server)).note
    server = serve({DRAW: [(302, b"", ("Location", link))]})
    assert "HTTP 302" in floor_texture("sand", sources_at(server)).note
    assert other.heard == []


def pixels(floor):
    return np.asarray(Image.open(io.BytesIO(floor.image)), float)


def test_a_generated_floor_has_no_seam(serve):
    floor = pixels(floor_texture("moon dust", sources_at(serve(routes()))))
    assert np.ptp(floor) > 150
    assert abs(floor[:, 0] - floor[:, -1]).max() < 8


def test_a_floor_is_drawn_when_the_service_fails(serve):
    floor = floor_texture("grass", sources_at(serve({})))
    assert floor.image == floor_texture("grass", Sources()).image
    assert "HTTP 404" in floor.note


def test_a_drawn_floor_follows_its_description():
    def mean(description):
        return pixels(floor_texture(description, Sources())).mean((0, 1))

    assert mean("red brick paving") == pytest.approx(mean("bricks"))
    assert mean("blue carpet").argmax() == 2
    assert mean("a lawn with stones").argmax() == 1
    assert mean("dark oak planks").sum() < 0.8 * mean("oak planks").sum()
    assert pixels(floor_texture("black and white checkered tiles", Sources())).std() > 80
    assert "plain concrete" in floor_texture("quux", Sources()).note


def test_keys_come_from_the_environment_and_are_not_saved(monkeypatch, serve):
    monkeypatch.setenv("SCENEPROOF_IMAGE_KEY", KEY)
    server = serve(routes(status=[DONE]))
    saved = SourceFlags(image_url=server.url, image_model="m", mesh_url=server.url).settings()
    sources = SourceSettings.model_validate_json(saved.model_dump_json()).sources()
    find_asset("a chair", sources)
    assert [each.key for each in server.heard] == [f"Bearer {KEY}", None, None]
    assert KEY not in saved.model_dump_json() + repr(sources)


def test_flags_that_cannot_work_are_refused(tmp_path, serve):
    url = serve({}).url
    for flags, told in [
        ({"library": tmp_path / "none"}, "is not a folder"),
        ({"image_url": url}, "go together"),
        ({"mesh_url": url}, "Give --image-url too"),
        ({"image_url": f"{url}?key=1", "image_model": "m"}, "SCENEPROOF_IMAGE_KEY"),
    ]:
        with pytest.raises(InputError, match=told):
            SourceFlags(**flags).settings()
