"""Colours as people and models write them."""

import re
from collections.abc import Iterable

import numpy as np
from PIL import ImageColor

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.shading.material import Rgb, linear_to_srgb, srgb_to_linear

# The colours of real things. They override CSS's, which are purer than any paint or dye.
_NATURAL = """
white f2f0eb  black 1c1c1e  grey 8a8c8f  gray 8a8c8f  red c42b26  green 3f8a3d  blue 2b5cb8
yellow f0c52e  orange e8792a  purple 74449c  pink ec9db4  brown 6f4a2f  teal 1f7f80  navy 1f2f57
beige d9c8a9  cream f1e7cf  offwhite ece8de  charcoal 36393d  slate 5b6672  silver c4c7cb
gold dcae45  brass c9a24d  copper c0764c  bronze 96703f  steel a9aeb4  chrome dfe2e6  iron 4d4f52
aluminium c9ccd0  aluminum c9ccd0  rust 9c4a24  terracotta bd6841  clay b9825f  brick a14d38
wood a9784a  oak c09a66  pine dcbb87  birch e3cfa6  maple dbb583  walnut 61422c  mahogany 6d3524
cherry 94502f  teak a06e3c  ebony 2b2320  bamboo d3b876  sand d9c391  stone 9b978e  concrete a3a29e
mustard d0a12e  burgundy 6e1f2e  wine 6e1f2e  mint a5dbc0  sage 98a98a  emerald 1f8a5b  moss 5f7339
forest 2a5a31  leaf 4a8f36  grass 55883a  sky 8dc1e8  cobalt 1f4aa8  rose d9798a  peach f2b896
lilac b9a0d0  amber e39b25  taupe 8d7e70  ochre c48a2c  scarlet d9281c  graphite 45474b  soil 3d2b1f
"""
_CSS = {name: f"#{bytes(ImageColor.getrgb(name)).hex()}" for name in ImageColor.colormap}
NAMES = _CSS | {name: f"#{code}" for name, code in re.findall(r"(\w+) (\w+)", _NATURAL)}
_SHADES = {"light": 0.4, "pale": 0.55, "pastel": 0.5, "dark": -0.42, "deep": -0.3}
_IGNORED_WORDS = {"bright", "warm", "cool", "matte", "glossy", "medium", "soft", "natural"}
_FORMS = 'a name like "dark green", hex like "#2f6b3a", or [r, g, b] from 0 to 1'


def read_color(value: object) -> Rgb:
    """The linear colour for one written in sRGB. Raises ValueError, which names the fix."""
    if isinstance(value, str):
        return rounded_rgb(srgb_to_linear(_from_text(value)))
    if isinstance(value, list | tuple) and len(value) == 3:
        numbers = [each for each in value if type(each) in (int, float) and 0 <= each <= 255]
        if len(numbers) == 3 and max(numbers) <= 1:
            return rounded_rgb(srgb_to_linear(np.array(numbers, float)))
        if len(numbers) == 3 and all(each == int(each) for each in numbers):
            return rounded_rgb(srgb_to_linear(np.array(numbers) / 255))
    raise ValueError(f"must be {_FORMS}")


def color_in(words: list[str], default: Rgb) -> Rgb:
    """The colour that the words of a description name, or else `default` in the shade they name."""
    named = [word for word in words if word in NAMES]
    base = _from_text(named[0]) if named else linear_to_srgb(np.array(default))
    return rounded_rgb(srgb_to_linear(_shaded(base, words)))


def _from_text(text: str) -> Floats:
    text = "".join(each if each.isprintable() else "?" for each in text.strip().lower()[:60])
    if re.fullmatch(r"#[0-9a-f]{3}|#?[0-9a-f]{6}", text):
        return _mixed(["#" + text.lstrip("#")])
    if found := re.fullmatch(r"rgb\( *(\d+) *, *(\d+) *, *(\d+) *\)", text, re.ASCII):
        return np.asarray(np.minimum(np.array(found.groups(), float) / 255, 1))
    words = re.split(r"[\s_-]+", text)
    # CSS's "dark grey" is lighter than its grey, so shades are worked out here.
    if compound := re.fullmatch(r"(light|dark)(\w+)", text):
        words = list(compound.groups())
    hues = [word for word in words if word not in _SHADES and word not in _IGNORED_WORDS]
    for names in (["".join(hues)], hues):
        if names and all(name in NAMES for name in names):
            return _shaded(_mixed([NAMES[name] for name in names]), words)
    if "".join(words) in NAMES:
        return _mixed([NAMES["".join(words)]])
    near = wording.closest("".join(hues), NAMES, cutoff=0.7)
    hint = f'Did you mean "{near[0]}"? ' if near else ""
    raise ValueError(f'is "{text}", which is no colour. {hint}Give {_FORMS}')


def _mixed(codes: list[str]) -> Floats:
    return np.asarray(np.mean([ImageColor.getrgb(code) for code in codes], axis=0) / 255)


def _shaded(color: Floats, words: list[str]) -> Floats:
    shade = next((_SHADES[word] for word in words if word in _SHADES), 0.0)
    return color + (1 - color) * shade if shade > 0 else color * (1 + shade)


def rounded_rgb(color: Iterable[float]) -> Rgb:
    red, green, blue = (round(float(each), 5) for each in color)
    return red, green, blue
