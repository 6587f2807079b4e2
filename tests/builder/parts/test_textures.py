import numpy as np
import pytest

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import textures
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.parts.building import build_parts
from sceneproof.builder.assets.reading import material_of
from sceneproof.builder.assets.recoloring import named_parts, recolor_asset, recolored
from sceneproof.builder.assets.textures import KINDS, TextureGrid, draw_texture, kind_in


def mean_color(image):
    return textures.linear_pixels(textures.decode_image(image)).mean(axis=(0, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_pattern_repeats_without_a_seam_and_is_always_the_same(kind):
    layers = np.array(KINDS[kind].draw(TextureGrid(256)))
    assert np.array_equal(layers, KINDS[kind].draw(TextureGrid(256)))
    assert layers.std(axis=(1, 2)).max() > 0.01
    for axis in (1, 2):
        steps = abs(layers - np.roll(layers, 1, axis)).mean(axis=(0, 3 - axis))
        assert steps[0] <= 1.3 * steps[1:].max()


def test_words_choose_a_texture_and_a_colour_tints_it():
    assert (kind_in(["oak", "planks"]), kind_in(["lava"])) == ("planks", None)
    assert mean_color(draw_texture("carpet", (read_color("green"),), 64)).argmax() == 1
    with pytest.raises(InputError, match='Did you mean "marble"'):
        build_parts({"shape": "box", "size": 1, "texture": "marbel"})


def test_one_part_is_recoloured_and_keeps_its_grain():
    top = {"shape": "box", "name": "top", "size": 1, "texture": "wood"}
    asset = build_parts([top, {"shape": "sphere", "radius": 1, "color": "red"}])
    ball = material_of(asset.prims[1])
    recolor_asset(asset, "blue", named_parts(asset.prims, "top"))
    ((path, image),) = asset.textures.items()
    assert material_of(asset.prims[0]).color.path == path
    assert mean_color(image).argmax() == 2
    assert np.asarray(textures.decode_image(image))[..., 2].std() > 2
    assert material_of(asset.prims[1]) == ball
    with pytest.raises(InputError, match='Did you mean "top"'):
        named_parts(asset.prims, "tops")


def test_without_its_asset_a_texture_gives_way_to_the_colour_and_a_glow_follows():
    asset = build_parts([{"shape": "box", "size": 1, "texture": "brushed", "emission": 2}])
    material = recolored(material_of(asset.prims[0]), [0, 0, 1])
    assert (material.color, material.emission, material.metal) == ((0, 0, 1), (0, 0, 2), 1)
