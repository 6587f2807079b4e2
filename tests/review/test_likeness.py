"""Whether two real renders are one picture."""

import io
from itertools import combinations

import numpy as np
import pytest
from PIL import Image
from support import box, ops, write_contract, write_scene

import sceneproof
from sceneproof.review.evidence import read_picture

COPIES = {
    "png": (lambda image: image, "PNG", {"compress_level": 1}),
    "jpeg 95": (lambda image: image, "JPEG", {"quality": 95}),
    "jpeg 75": (lambda image: image, "JPEG", {}),
    "jpeg 30": (lambda image: image, "JPEG", {"quality": 30}),
    "webp 80": (lambda image: image, "WEBP", {}),
    "webp 30": (lambda image: image, "WEBP", {"quality": 30}),
    "palette": (lambda image: image.quantize(), "PNG", {}),
    "grey": (lambda image: image.convert("L"), "PNG", {}),
    "alpha": (lambda image: image.convert("RGBA"), "PNG", {}),
    "half": (lambda image: image.reduce(2), "PNG", {}),
    "double": (lambda image: image.resize((1280, 720)), "JPEG", {}),
    "16 bits": (
        lambda image: Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257),
        "PNG",
        {},
    ),
}


def saved(image, how="png"):
    change, kind, options = COPIES[how]
    data = io.BytesIO()
    change(image).save(data, kind, **options)
    return read_picture(data.getvalue())


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    """A cabinet from three sides. Between two moments, only its small handle moves, by 3 cm."""
    folder, colour = tmp_path_factory.mktemp("views"), "color3f[] primvars:displayColor = [{}]\n"
    slide = colour.format((0.9, 0.1, 0.1)) + ops(translate={0: (0, 0, 0), 1: (0.03, 0, 0)})
    body = box("Body", more=colour.format((0.2, 0.3, 0.8)))
    body += box("Handle", (0.7, -0.03, 0.5), (0.74, 0, 0.6), slide)
    ask = {"ask": "Tidy?", "size": [640, 360]}
    contract = write_contract(
        folder / "contract.json",
        ask | {"view": {"of": "//Body", "from": ["front", "iso"]}, "at": [0, 1]},
        ask | {"view": {"of": "//Body", "from": "rear"}},
    )
    scene = write_scene(folder / "job/scene.usda", body, seconds=1)
    sceneproof.check(scene, contract=contract, out=folder / "out")
    images = {path.stem: Image.open(path).convert("RGB") for path in folder.glob("out/captures/*")}
    assert len(images) == 5
    return images


@pytest.mark.parametrize("how", COPIES)
def test_a_picture_saved_again_is_the_same(views, how):
    missed = [name for name, image in views.items() if not saved(image, how).same_as(saved(image))]
    assert missed == []


@pytest.mark.parametrize("how", ["png", "jpeg 75", "webp 80"])
def test_views_that_differ_only_a_little_are_not(views, how):
    pictures = {name: saved(image, how) for name, image in views.items()}
    assert [(a, b) for a, b in combinations(pictures, 2) if pictures[a].same_as(pictures[b])] == []
    assert not any(picture.blank for picture in pictures.values())


def test_a_palette_that_drops_a_small_lamp_leaves_the_picture_the_same():
    y, x = np.mgrid[:360, :640]
    levels = np.stack([x // 3, y // 2, 60 + 80 * (x // 80 % 2)], axis=-1).astype(np.uint8)
    levels[40:48, 400:408] = (0, 255, 255)
    image = Image.fromarray(levels)
    copy = saved(image, "palette")
    assert copy.image.getpixel((404, 44))[2] < 200
    assert copy.same_as(saved(image))
    assert saved(image).same_as(copy)
