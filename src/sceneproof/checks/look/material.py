"""Which material, colour or picture subjects have."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Annotated

import numpy as np
from pxr import Sdf
from pydantic import AfterValidator

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.look import pictures
from sceneproof.checks.look.base import (
    ASK_INSTEAD,
    Channel,
    Comparison,
    KnownTextures,
    LookCheck,
    MaterialRegion,
    primvar_of,
    unbound,
    unreadable,
)
from sceneproof.checks.outcome import Settled, undecided
from sceneproof.checks.parameters import NamedFile, within
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.files import images
from sceneproof.scene.files.images import Pixels, UnreadableImageError
from sceneproof.scene.reading.signals import rows
from sceneproof.scene.shading.base_color import Constant, Primvar, Texture, Unreadable
from sceneproof.scene.shading.color_spaces import LINEAR

_STRIKING_PATCH = 0.2
"""A patch this different is pointed out even when the mean passes."""


def _prim_path(value: str) -> str:
    path = Sdf.Path(value) if Sdf.Path.IsValidPathString(value) else Sdf.Path.emptyPath
    if not (path.IsAbsolutePath() and path.IsPrimPath()):
        raise ValueError("must be a prim's path, like /World/Looks/Oak")
    return value


class MaterialCheck(LookCheck):
    """Every face has that material or base colour. With neither given, every face has one."""

    kind, measures = "material", "with `color`, the mean difference of the channels"
    example = "select: /World/Guard, material: /World/Looks/Yellow"

    material: Annotated[str, AfterValidator(_prim_path)] | None = None
    """The path of the Material."""
    color: tuple[Channel, Channel, Channel] | None = None
    """Linear red, green and blue from 0 to 1, as a shader's inputs give them."""
    tolerance: Channel = 0.02

    def sentence(self) -> str:
        what = f"the material {self.material}" if self.material else "a material"
        color = f" of colour {_rgb(self.color)} within {self.tolerance:g}" if self.color else ""
        return f"Every face of {self.select} has {what}{color}"

    def wanted(self) -> str | None:
        return f"at most {self.tolerance:g}" if self.color else None

    def compare_region(self, region: MaterialRegion, known: KnownTextures) -> Comparison:
        if region.material is None:
            return unbound(region, f"Bind {self.material or 'one'}")
        if self.material and region.path != self.material:
            exists = region.materials.at(Sdf.Path(self.material))
            fix = f"Bind {self.material}" + ("" if exists else ", which the scene does not have")
            return Comparison(False, "wrong-material", f"the material {region.path}", fix)
        return self.compare_colors(region, known) if self.color else Comparison(True)

    def compare_plain(self, color: Constant | Primvar, region: MaterialRegion) -> Comparison:
        if isinstance(color, Constant):
            return self._compare_values(np.array([color.color]), f"the material {region.path}")
        primvar, code = primvar_of(region, color), region.job.scene.clock.code(region.time)
        value = primvar.ComputeFlattened(code) if primvar else None
        values = rows([color.fallback] if value is None else np.atleast_2d(value), 3)
        if values is None or not len(values):
            return unreadable(Unreadable(f"primvar {color.name} holds no colours"), region)
        if primvar and primvar.GetInterpolation() == "uniform" and len(values) == region.total:
            values = values[region.faces]
        return self._compare_values(values, f"the primvar {color.name}")

    def compare_pixels(self, stored: Pixels, texture: Texture, name: str, job: Job) -> Comparison:
        source = f"the texture {name}"
        shown = self._compare_values(pictures.linear_colors(stored, texture).reshape(-1, 3), source)
        if shown.holds is False and texture.srgb:
            raw = pictures.linear_colors(stored, replace(texture, space=LINEAR))
            if self._compare_values(raw.reshape(-1, 3), source).holds:
                fix = "Its stored sRGB values do match; if those were meant, give them as linear"
                return replace(shown, holds=None, code="color-space", fix=fix)
        return shown

    def _compare_values(self, colors: Pixels | Floats, source: str) -> Comparison:
        assert self.color is not None
        # A colour that is not a number is as wrong as can be.
        differences = np.nan_to_num(np.abs(colors - self.color).mean(axis=1), nan=1, posinf=1)
        matching, worst = differences <= self.tolerance + SLACK, float(differences.max())
        if matching.all():
            return Comparison(True, difference=worst)
        if matching.any():
            share = wording.number(100 * matching.mean(), 3)
            fact = f"varying colours from {source}, of which {share}% match"
            return Comparison(None, "varied-color", fact, ASK_INSTEAD, worst)
        varies = "mean " if np.ptp(colors, axis=0).max() > self.tolerance else ""
        fact = f"the {varies}colour {_rgb(colors.mean(axis=0, dtype=np.float64))}, from {source}"
        return Comparison(False, "wrong-color", fact, f"Make it {_rgb(self.color)}", worst)


def _rgb(color: Iterable[float]) -> str:
    return f"({', '.join(wording.number(float(channel), 3) for channel in color)})"


class TextureCheck(LookCheck):
    """The base-colour texture of each gprim is that picture."""

    kind, measures = "texture", "the mean difference of the channels"
    example = "select: /World/Label, image: label.png"

    image: NamedFile
    """The picture. It may differ from the texture in size and file format."""
    tolerance: Channel = 0.02

    def sentence(self) -> str:
        return f"The texture of {self.select} is {self.image.name} within {self.tolerance:g}"

    def wanted(self) -> str:
        return f"at most {self.tolerance:g}"

    @cached_property
    def _reference(self) -> Pixels:
        try:
            return images.pixels(self.image.read_bytes())
        except UnreadableImageError as error:
            message = f"cannot be read: {error}. Give the contract a PNG or a JPEG"
            raise Settled(undecided(self.image.name, "unreadable-image", message)) from None

    def compare_gprim(
        self, regions: list[MaterialRegion], known: KnownTextures
    ) -> list[tuple[MaterialRegion, Comparison]]:
        self._reference  # noqa: B018 (an unreadable one settles the row, whatever the scene has)
        compared = super().compare_gprim(regions, known)
        textured = [each for each in compared if each[1].code not in ("no-texture", "unbound")]
        # A label on one side of a plain box is that box's texture.
        if textured and len(textured) < len(compared):
            regions[0].job.note("Faces with no texture are passed over where their mesh has one.")
        return textured or compared

    def compare_region(self, region: MaterialRegion, known: KnownTextures) -> Comparison:
        if region.material is None:
            return unbound(region, f"Bind one that shows {self.image.name}")
        return self.compare_colors(region, known)

    def compare_plain(self, color: Constant | Primvar, region: MaterialRegion) -> Comparison:
        fact = f"no base-colour texture in its material, {region.path}"
        return Comparison(False, "no-texture", fact, f"Connect {self.image.name} to it")

    def compare_pixels(self, stored: Pixels, texture: Texture, name: str, job: Job) -> Comparison:
        shown = pictures.as_shown(stored, texture)
        found = pictures.difference(shown, self._reference)
        if within(found.mean, self.tolerance):
            if found.patch > max(_STRIKING_PATCH, self.tolerance):
                job.note(
                    f"{name} passes on average, but a patch at its {found.where} differs from "
                    f"{self.image.name} by {found.patch:.2f}."
                )
            return Comparison(True, difference=found.mean)
        fact = f"a texture, {name}, that differs from {self.image.name} by {found.mean:.3f}"
        fix = f"It differs most at the {found.where}; use the right picture"
        if change := pictures.rearrangement(shown, self._reference, self.tolerance):
            fix = f"It is that picture {change}; undo that"
        elif shown is not stored and self._matches(stored):
            fix = "The file is right, but its shader tints it; reset the scale, bias or channel"
        return Comparison(False, "wrong-texture", fact, fix, found.mean)

    def _matches(self, picture: Pixels) -> bool:
        return within(pictures.difference(picture, self._reference).mean, self.tolerance)
