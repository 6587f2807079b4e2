"""Which material or colour subjects have."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import numpy as np
from pxr import Sdf
from pydantic import AfterValidator, BeforeValidator

from sceneproof.basics import wording
from sceneproof.checks.look.base import (
    ASK_INSTEAD,
    Channel,
    Comparison,
    KnownTextures,
    LookCheck,
    MaterialRegion,
    unbound,
    unreadable,
)
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.files.images import Pixels
from sceneproof.scene.reading.signals import rows
from sceneproof.scene.shading.base_color import (
    Constant,
    Primvar,
    Texture,
    Unreadable,
    unknown_space,
)
from sceneproof.scene.shading.color_spaces import LINEAR, UnknownSpace, space_of


def _prim_path(value: str) -> str:
    path = Sdf.Path(value) if Sdf.Path.IsValidPathString(value) else Sdf.Path.emptyPath
    if not (path.IsAbsolutePath() and path.IsPrimPath()):
        raise ValueError("must be a prim's path, like /World/Looks/Oak")
    return value


_Range = Annotated[
    tuple[Channel, Channel],
    BeforeValidator(
        lambda value: value if isinstance(value, list) else [value, value],
        json_schema_input_type=Channel | tuple[Channel, Channel],
    ),
]


class MaterialCheck(LookCheck):
    """Every face has that material, base colour or finish. With none given, it has a material.

    A Material with no working shader is no material, and a fully transparent one has no colour.
    """

    kind, measures = "material", "with `color`, the mean difference of the channels"
    example = "select: /World/Guard, material: /World/Looks/Yellow"

    material: Annotated[str, AfterValidator(_prim_path)] | None = None
    """The path of the Material."""
    color: tuple[Channel, Channel, Channel] | None = None
    """Linear Rec.709 red, green and blue from 0 to 1. The scene's colours are converted to that."""
    metal: _Range | None = None
    """From 0 to 1: one value, or the least and the greatest, like [0.5, 1]."""
    roughness: _Range | None = None
    """Like `metal`."""
    tolerance: Channel = 0.02
    """For `color`, and for a `metal` or `roughness` that is one value."""

    def validate_parameters(self) -> None:
        ranges = self._finish.values()
        has_value = self.color is not None or any(low == high for low, high in ranges)
        if "tolerance" in self.model_fields_set and not has_value:
            raise ValueError("`tolerance` is for `color`; give that, or leave it out")
        if any(low > high or (low, high) == (0, 1) for low, high in ranges):
            raise ValueError("a range must give its lesser value first, and leave some out")

    @property
    def _finish(self) -> dict[str, tuple[float, float]]:
        given = {"metal": self.metal, "roughness": self.roughness}
        return {name: each for name, each in given.items() if each is not None}

    def inputs_read(self) -> tuple[str, ...]:
        return super().inputs_read() + (("metal", "rough") if self._finish else ())

    def _finish_words(self, name: str) -> str:
        low, high = self._finish[name]
        return f"{low:g} within {self.tolerance:g}" if low == high else f"{low:g} to {high:g}"

    def sentence(self) -> str:
        what = f"the material {self.material}" if self.material else "a material"
        color = f" of colour {_rgb(self.color)} within {self.tolerance:g}" if self.color else ""
        finish = "".join(f", {name} {self._finish_words(name)}" for name in self._finish)
        return f"Every face of {self.select} has {what}{color}{finish}"

    def wanted(self) -> str | None:
        return f"at most {self.tolerance:g}" if self.color else None

    def compare_region(self, region: MaterialRegion, known: KnownTextures) -> Comparison:
        if fault := unbound(region, f"Bind {self.material or 'one'}"):
            return fault
        if self.material and region.path != self.material:
            exists = region.materials.at(Sdf.Path(self.material))
            fix = f"Bind {self.material}" + ("" if exists else ", which the scene does not have")
            return Comparison(False, "wrong-material", f"the material {region.path}", fix)
        found = [self.compare_colors(region, known) if self.color else Comparison(True)]
        for name in self._finish:
            only = self.model_copy(update={"color": None} | dict.fromkeys({*self._finish} - {name}))
            found.append(only.compare_colors(replace(region, channel=name), known))
        return min(found, key=lambda each: (False, None, True).index(each.holds))

    def compare_plain(self, color: Constant | Primvar, region: MaterialRegion) -> Comparison:
        if isinstance(color, Constant):
            return self._compare_values(np.array([color.color]), f"the material {region.path}")
        primvar, code = color.on(region.part.prim), region.job.scene.clock.code(region.time)
        value = primvar.ComputeFlattened(code) if primvar else None
        values = rows([color.fallback] if value is None else np.atleast_2d(value), 3)
        if values is None or not len(values):
            return unreadable(Unreadable(f"primvar {color.name} holds no colours"), region)
        space = space_of(primvar.GetAttr()) if primvar else None
        if isinstance(space, UnknownSpace):
            return unreadable(unknown_space(f"primvar {color.name}", space), region)
        values = (space or LINEAR).to_linear(values)
        if primvar and primvar.GetInterpolation() == "uniform" and len(values) == region.total:
            values = values[region.faces]
        return self._compare_values(values, f"the primvar {color.name}")

    def compare_pixels(self, stored: Pixels, texture: Texture, name: str) -> Comparison:
        source = f"the texture {name}"
        shown = self._compare_values(texture.values(stored).reshape(-1, 3), source)
        if shown.holds is False and texture.srgb:
            raw = replace(texture, space=LINEAR).values(stored)
            if self._compare_values(raw.reshape(-1, 3), source).holds:
                fix = "Its stored sRGB values do match; if those were meant, give them as linear"
                return replace(shown, holds=None, code="color-space", fix=fix)
        return shown

    def _compare_values(self, colors: Pixels | Floats, source: str) -> Comparison:
        if self.color is None:
            return self._compare_finish(np.asarray(colors, np.float64), source)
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

    def _compare_finish(self, values: Floats, source: str) -> Comparison:
        [(name, (low, high))] = self._finish.items()
        slack = self.tolerance * (low == high) + SLACK
        values = values.clip(0, 1)
        matching = (low - slack <= values) & (values <= high + slack)
        if matching.all():
            return Comparison(True)
        if matching.any():
            share = wording.percent(matching.mean())
            fact = f"a varying {name} from {source}, of which {share} matches"
            return Comparison(None, "varied-finish", fact, ASK_INSTEAD)
        fact = f"{name} {wording.number(float(values.mean()), 3)}, from {source}"
        return Comparison(False, "wrong-finish", fact, f"Make it {self._finish_words(name)}")


def _rgb(color: Iterable[float]) -> str:
    return f"({', '.join(wording.number(float(channel), 3) for channel in color)})"
