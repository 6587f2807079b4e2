from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pxr import Usd
from render.studio import camera, material, quarters, sheet
from support import box, group, ops, write_scene

from sceneproof.basics.errors import InputError
from sceneproof.cli.main import main
from sceneproof.render.images import indexed, render_image
from sceneproof.render.overlays import Canvas
from sceneproof.scene.scene import Scene


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    body = box("Cart", more=ops(translate={0: (0, 0, 0), 1: (3, 0, 0)})) + camera()
    body += material("M", image="q.png") + sheet("Wall", (-1, 5), (0, 2), y=-1, look="M")
    body += 'def NurbsPatch "Cable"\n{\n}\n'
    write_scene(tmp_path / "scene.usda", body, seconds=1)
    quarters(tmp_path / "q.png")
    monkeypatch.chdir(tmp_path)

    def run(options):
        size = [] if "--size" in options else ["--size", "96x64"]
        return main(["render", "scene.usda", *options.split(), *size]), capsys.readouterr().err

    return run


def test_writes_a_picture_and_says_what_is_not_in_it(command):
    code, said = command("--out new/x.png --of /World/Cart --from front --at 250ms --labels")
    assert code == 0
    assert Image.open("new/x.png").size == (96, 64)
    assert "Not drawn: /World/Cable is a NurbsPatch" in said
    assert "0% of /World/Cart is seen from there. In the way: /World/Wall. Add --ghost" in said


def test_ghosts_what_hides_the_subject(command):
    options = "--of /World/Cart --highlight /World/Cart --from front --ghost"
    assert command(f"--out x.png {options}")[0] == 0
    red, green, _ = Image.open("x.png").getpixel((52, 36))
    assert red - green > 50


@pytest.mark.parametrize("options", ["x.gif", "x.webp --during 0 1", "x.png --during 0 1s"])
def test_animates_from_a_camera_that_stands_still(command, options):
    assert command(f"--from rear --fps 4 --labels --out {options}")[0] == 0
    with Image.open(options.split()[0]) as film:
        first = np.asarray(film.convert("L")).astype(int)
        film.seek(4)
        assert film.n_frames == 5
        assert 0.01 < (np.abs(np.asarray(film.convert("L")) - first) > 15).mean() < 0.4


def test_an_animation_has_its_grid_on_top_of_the_floor(command, tmp_path):
    body = box("Floor", (-3, -3, -0.1), (3, 3, 0))
    body += box("Cart", (0, 0, 0), (1, 1, 1), more=ops(translate={0: (0, 0, 0), 1: (1, 0, 0)}))
    write_scene(tmp_path / "scene.usda", body, seconds=1)
    for name, labels in (("bare", ""), ("ruled", "--labels")):
        options = f"--of /World/Cart --from top --fps 1 --size 400x300 {labels}"
        assert command(f"--out {name}.gif {options}")[0] == 0
    bare, ruled = (np.asarray(Image.open(f"{n}.gif").convert("L"), int) for n in ("bare", "ruled"))
    darker = (bare - ruled)[1:3]  # Only the floor is in these rows, right of the clock.
    assert (darker[:, 100:] > 8).any()


def test_a_gif_keeps_the_colour_of_a_small_thing_in_every_frame():
    shades = np.random.default_rng(0).integers(90, 200, (2, 200, 200, 3), np.uint8)
    shades[1, :2, :2] = (214, 40, 40)
    first, second = indexed([Image.fromarray(each) for each in shades])
    assert first.getpalette() == second.getpalette()
    assert second.convert("RGB").getpixel((0, 0)) == pytest.approx((214, 40, 40), abs=4)
    assert np.abs(np.asarray(first.convert("RGB"), int) - shades[0]).mean() < 6


@pytest.mark.parametrize(
    ("of", "names"),
    [
        ("/World/Press", ["Bed", "Ram"]),
        ("/World/Press/Ram", ["Ram"]),
        ("/World/*", ["Press", "Bin"]),
    ],
)
def test_labels_name_the_members_of_a_lone_subject(command, tmp_path, monkeypatch, of, names):
    press = group("Press", box("Bed") + box("Ram", more=ops(translate=(0, 0, 2))))
    write_scene(tmp_path / "scene.usda", press + box("Bin", more=ops(translate=(3, 0, 0))))
    named = []
    monkeypatch.setattr(Canvas, "labels", lambda _, objects: named.extend(objects))
    assert command(f"--out x.png --of {of} --labels")[0] == 0
    assert named == names


def test_overwrites_only_when_told_and_never_the_delivery(command, tmp_path):
    (tmp_path / "x.png").write_text("mine")
    texture = (tmp_path / "q.png").read_bytes()
    assert "already exists" in command("--out x.png")[1]
    assert (tmp_path / "x.png").read_text() == "mine"
    assert "is a file of the scene" in command("--out q.png --overwrite")[1]
    assert (tmp_path / "q.png").read_bytes() == texture
    assert command("--out x.png --overwrite")[0] == 0
    assert Image.open("x.png").size == (96, 64)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--out x.exr", "must name a .png"),
        ("--out q.png/x.png", "q.png is not a folder"),
        ("--out x.png --bundle-root .", "inside the bundle root"),
        ("--out x.png --from fron", 'Did you mean "front"?'),
        ("--out x.png --from back", 'Did you mean "rear"?'),
        ("--out x.png --from camera", 'Did you mean "/World/Camera"?'),
        ("--out x.png --from zzz", "The scene's cameras: /World/Camera."),
        ("--out x.png --from /World/Cam", "its cameras include /World/Camera"),
        ("--out x.png --of /World/Card", "/World/Cart"),
        ("--out x.png --of //Nothing*", "matches nothing"),
        ("--out x.png --of /World/Cable", "holds no surface"),
        ("--out x.png --at 9", "the stage plays from 0 s to 1 s"),
        ("--out x.png --at soon", "--at must be a time"),
        ("--out x.png --at 0 --during 0 1", "not both"),
        ("--out x.png --during 1 0", "the earlier time first"),
        ("--out x.jpg --during 0 1", "cannot hold an animation"),
        ("--out x.gif --fps 0", "--fps must be above 0"),
        ("--out x.gif --size 8000x8000", "too much to hold"),
        ("--out x.png --size 0x5", "--size must be like 1280x720"),
        ("--out x.png --ghost", "give --of too"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(command, tmp_path, options, cause):
    code, said = command(options)
    assert (code, said.count("\n")) == (4, 1)
    assert cause in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["q.png", "scene.usda"]


def test_an_open_scene_is_rendered_as_the_command_renders_it(command):
    options = "--of /World/Cart --from front --at 250ms --labels"
    assert command(f"--out x.png {options}")[0] == 0
    scene = Scene.of_stage(Usd.Stage.Open("scene.usda"), [Path()])
    image = render_image(scene, view="front", of="/World/Cart", at=0.25, size=(96, 64), labels=True)
    assert np.array_equal(image, Image.open("x.png"))
    assert image.info["notes"][-1].endswith("/World/Wall. Add `ghost` to see through.")
    for bad, cause in (
        ({"size": "big"}, "`size` must be a width and a height"),
        ({"quality": "best"}, "`quality` must be draft"),
        ({"at": 9}, "`at` asks for 9 s"),
        ({"of": "//Nothing*"}, "`of` //Nothing. matches nothing"),
    ):
        with pytest.raises(InputError, match=cause):
            render_image(scene, **bad)


def test_an_image_shows_the_edits_made_since_the_scene_was_opened(command):
    scene = Scene.of_stage(Usd.Stage.Open("scene.usda"), [Path()])
    before = render_image(scene, size=(96, 64))
    scene.stage.RemovePrim("/World/Wall")
    assert not np.array_equal(render_image(scene, size=(96, 64)), before)
