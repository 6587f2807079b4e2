import numpy as np
import pytest

from sceneproof.basics.errors import InputError
from sceneproof.builder.assets import build_parts, pictures, recolored
from sceneproof.builder.assets.colors import read_color
from sceneproof.builder.assets.textures import KINDS, kind_in, procedural
from sceneproof.builder.assets.textures.canvas import TextureGrid


def mean_color(image):
    return pictures.to_light(pictures.opened(image)).mean(axis=(0, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_pattern_repeats_without_a_seam_and_is_always_the_same(kind):
    layers = np.array(KINDS[kind].draw(TextureGrid(256, 0)))
    assert np.array_equal(layers, KINDS[kind].draw(TextureGrid(256, 0)))
    assert layers.std(axis=(1, 2)).max() > 0.01
    for axis in (1, 2):
        steps = abs(layers - np.roll(layers, 1, axis)).mean(axis=(0, 3 - axis))
        assert steps[0] <= 1.3 * steps[1:].max()


def test_words_choose_a_texture_and_a_colour_tints_it():
    assert (kind_in(["oak", "planks"]), kind_in(["lava"])) == ("planks", None)
    assert mean_color(procedural("carpet", [read_color("green")], 64).image).argmax() == 1
    with pytest.raises(InputError, match='Did you mean "marble"'):
        procedural("marbel")


def test_one_part_is_recoloured_and_keeps_its_grain():
    top = {"shape": "box", "name": "top", "size": 1, "texture": "wood"}
    before = build_parts([top, {"shape": "sphere", "radius": 1, "color": "red"}])
    painted, other = recolored(before, "blue", "top").meshes
    assert mean_color(painted.material.image).argmax() == 2
    assert np.asarray(pictures.opened(painted.material.image))[..., 2].std() > 2
    assert other is before.meshes[1]
    with pytest.raises(InputError, match='Did you mean "top"'):
        recolored(before, "blue", "tops")
