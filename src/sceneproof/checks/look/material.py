"""Which material or colour subjects have."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import numpy as np
from pxr import Sdf
from pydantic import AfterValidator

from sceneproof.basics import wording
from sceneproof.checks.context import Job
from sceneproof.checks.look import pictures
from sceneproof.checks.look.base import (
    ASK_INSTEAD,
    PASSED,
    Channel,
    Comparer,
    Comparison,
    LookCheck,
    MaterialRegion,
    combined,
    primvar_of,
    unbound,
    unreadable,
)
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.files.images import Pixels
from sceneproof.scene.reading.signals import rows
from sceneproof.scene.shading.base_color import BaseColor, Constant, Primvar, Texture, Unreadable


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

    def comparer(self, job: Job) -> Comparer:
        return _MaterialComparer(self, job)


class _MaterialComparer(Comparer):
    def __init__(self, check: MaterialCheck, job: Job) -> None:
        super().__init__(job, check.tolerance)
        self._material, self._color = check.material, check.color

    def compare(self, regions: list[MaterialRegion]) -> Iterable[tuple[MaterialRegion, Comparison]]:
        return [(region, self._compare_region(region)) for region in regions]

    def _compare_region(self, region: MaterialRegion) -> Comparison:
        if region.material is None:
            return unbound(region, f"Bind {self._material or 'one'}")
        if self._material and region.path != self._material:
            exists = region.materials.at(Sdf.Path(self._material))
            fix = f"Bind {self._material}" + ("" if exists else ", which the scene does not have")
            return Comparison(False, "wrong-material", f"the material {region.path}", fix)
        if self._color is None:
            return PASSED
        return combined([self._compare_color(color, region) for color in region.colors], region)

    def _compare_color(self, color: BaseColor, region: MaterialRegion) -> Comparison:
        match color:
            case Constant():
                return self._compare_values(np.array([color.color]), f"the material {region.path}")
            case Primvar():
                return self._compare_primvar(color, region)
            case Texture():
                return self.compare_texture(color, region)
        return unreadable(color, region)

    def _compare_primvar(self, color: Primvar, region: MaterialRegion) -> Comparison:
        primvar, code = primvar_of(region, color), self._job.scene.clock.code(region.time)
        value = primvar.ComputeFlattened(code) if primvar else None
        values = rows([color.fallback] if value is None else np.atleast_2d(value), 3)
        if values is None or not len(values):
            return unreadable(Unreadable(f"primvar {color.name} holds no colours"), region)
        if primvar and primvar.GetInterpolation() == "uniform" and len(values) == region.total:
            values = values[region.faces]
        return self._compare_values(values, f"the primvar {color.name}")

    def compare_pixels(self, stored: Pixels, texture: Texture, name: str) -> Comparison:
        source = f"the texture {name}"
        shown = self._compare_values(pictures.linear_colors(stored, texture).reshape(-1, 3), source)
        if shown.holds is False and texture.srgb:
            raw = pictures.linear_colors(stored, replace(texture, srgb=False))
            if self._compare_values(raw.reshape(-1, 3), source).holds:
                fix = "Its stored sRGB values do match; if those were meant, give them as linear"
                return replace(shown, holds=None, code="color-space", fix=fix)
        return shown

    def _compare_values(self, colors: Pixels | Floats, source: str) -> Comparison:
        assert self._color is not None
        # A colour that is not a number is as wrong as can be.
        differences = np.nan_to_num(np.abs(colors - self._color).mean(axis=1), nan=1, posinf=1)
        matching, worst = differences <= self._tolerance + SLACK, float(differences.max())
        if matching.all():
            return replace(PASSED, difference=worst)
        if matching.any():
            share = wording.number(100 * matching.mean(), 3)
            fact = f"varying colours from {source}, of which {share}% match"
            return Comparison(None, "varied-color", fact, ASK_INSTEAD, worst)
        varies = "mean " if np.ptp(colors, axis=0).max() > self._tolerance else ""
        fact = f"the {varies}colour {_rgb(colors.mean(axis=0, dtype=np.float64))}, from {source}"
        return Comparison(False, "wrong-color", fact, f"Make it {_rgb(self._color)}", worst)


def _rgb(color: Iterable[float]) -> str:
    return f"({', '.join(wording.number(float(channel), 3) for channel in color)})"
