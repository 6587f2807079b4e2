"""Colour spaces, as USD and MaterialX name them. Everything here works in linear Rec.709."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from pxr import Gf, Usd

# MaterialX's and OpenColorIO's names, with their punctuation removed, for each of USD's.
_ALIASES = {
    "raw": "none noncolor utilityraw",
    "lin_rec709_scene": "linrec709 linsrgb linear linearrec709 linearrec709srgb utilitylinearsrgb",
    "srgb_rec709_scene": "srgb srgbtexture srgbtx srgbrec709 utilitysrgbtexture",
    "g18_rec709_scene": "g18rec709 gamma18",
    "g22_rec709_scene": "g22rec709 gamma22",
    "g24_rec709_scene": "g24rec709 gamma24 rec709display",
    "lin_ap0_scene": "linap0 aces20651",
    "lin_ap1_scene": "linap1 acescg acesacescg",
    "g22_ap1_scene": "g22ap1",
    "srgb_ap1_scene": "srgbap1",
    "lin_adobergb_scene": "linadobergb",
    "g22_adobergb_scene": "adobergb",
    "lin_p3d65_scene": "lindisplayp3",
    "srgb_p3d65_scene": "srgbdisplayp3",
    "lin_rec2020_scene": "linrec2020",
}
_USD_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
_DIGITS = 5
"""USD gives its constants in float32. Rounded, those of equal spaces are equal."""
_SAME_PRIMARIES = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True, slots=True)
class ColorSpace:
    """A transfer curve and primaries."""

    gamma: float = 1.0
    bias: float = 0.0
    """The offset of a curve that, like sRGB's, is straight near black."""
    primaries: tuple[float, ...] = _SAME_PRIMARIES
    """Its red, green and blue in linear Rec.709, one after another."""

    def to_linear(self, colors: Any) -> Any:
        """For an array of (..., 3), whose precision is kept."""
        gamma, bias = self.gamma, self.bias
        if gamma != 1:
            knee = bias / (gamma - 1)
            slope = ((knee + bias) / (1 + bias)) ** gamma / knee if knee > 0 else 0.0
            curved = ((np.maximum(colors, max(knee, 0.0)) + bias) / (1 + bias)) ** gamma
            colors = np.where(colors <= knee, colors * slope, curved)
        if self.primaries != _SAME_PRIMARIES:
            colors = colors @ np.array(self.primaries, colors.dtype).reshape(3, 3)
        return colors


LINEAR, SRGB = ColorSpace(), ColorSpace(2.4, 0.055)


@dataclass(frozen=True, slots=True)
class UnknownSpace:
    name: str


def space_named(name: str) -> ColorSpace | UnknownSpace | None:
    """None for no name, or for `auto`."""
    return None if name in ("", "auto") else _built_in(name)


def space_of(attribute: Usd.Attribute) -> ColorSpace | UnknownSpace | None:
    """From its metadata, or else from the ColorSpaceAPI of its prim or the nearest ancestor."""
    space = space_named(Usd.ColorSpaceAPI.ComputeColorSpaceName(attribute, None))
    if isinstance(space, UnknownSpace):
        defined = Usd.ColorSpaceAPI.ComputeColorSpace(attribute, None)
        if defined.GetName() == space.name:  # By a ColorSpaceDefinitionAPI.
            return _from_usd(defined)
    return space


@cache
def _built_in(name: str) -> ColorSpace | UnknownSpace:
    known = _USD_NAMES.get(re.sub(r"[\W_]", "", name.lower()), name.lower())
    return _from_usd(Gf.ColorSpace(known)) if Gf.ColorSpace.IsValid(known) else UnknownSpace(name)


def _from_usd(space: Gf.ColorSpace) -> ColorSpace:
    if space.IsData():
        return LINEAR
    working = Gf.ColorSpace(Gf.ColorSpaceNames.LinearRec709)
    rows = [working.Convert(space, Gf.Vec3f.Axis(axis)).GetRGB() for axis in range(3)]
    primaries = tuple(round(value, _DIGITS) for row in rows for value in row)
    gamma, bias = round(space.GetGamma(), _DIGITS), round(space.GetLinearBias(), _DIGITS)
    return ColorSpace(gamma, bias, primaries)
