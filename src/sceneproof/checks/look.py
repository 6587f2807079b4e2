"""The materials and textures of subjects."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import numpy as np
from pxr import Sdf
from pydantic import AfterValidator, Field

from sceneproof.basics import wording
from sceneproof.basics.statuses import Status
from sceneproof.checks import pictures
from sceneproof.checks.base import Settled
from sceneproof.checks.coats import Coat, Judge, Judgement, LookCheck, agreed, primvar_of
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import undecided
from sceneproof.checks.parameters import SLACK, NamedFile, Number, within
from sceneproof.geometry.arrays import Floats
from sceneproof.scene import images
from sceneproof.scene.base_color import BaseColor, Constant, Primvar, Texture, Unreadable
from sceneproof.scene.diagnostics import cause
from sceneproof.scene.images import Pixels, UnreadableImageError
from sceneproof.scene.locations import UNREADABLE, Location, lies_in
from sceneproof.scene.signals import rows

_STRIKING_PATCH = 0.2
"""A patch this different is pointed out even when the mean passes."""
_PASS = Judgement(Status.PASS)
_LOOK = "Judge it in a render, with an `ask`"


def _prim_path(value: str) -> str:
    path = Sdf.Path(value) if Sdf.Path.IsValidPathString(value) else Sdf.Path.emptyPath
    if not (path.IsAbsolutePath() and path.IsPrimPath()):
        raise ValueError("must be a prim's path, like /World/Looks/Oak")
    return value


Channel = Annotated[Number, Field(ge=0, le=1)]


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

    def judge(self, job: Job) -> Judge:
        return _MaterialJudge(self, job)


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

    def judge(self, job: Job) -> Judge:
        try:
            return _TextureJudge(self, images.pixels(self.image.read_bytes()), job)
        except UnreadableImageError as error:
            message = f"cannot be read: {error}. Give the contract a PNG or a JPEG"
            raise Settled(undecided(self.image.name, "unreadable-image", message)) from None


class _ColorJudge(Judge):
    """Reads each texture once."""

    def __init__(self, job: Job, tolerance: float) -> None:
        self._job, self._tolerance = job, tolerance
        self._textures: dict[tuple[Texture, str], Judgement] = {}

    @abstractmethod
    def of_pixels(self, stored: Pixels, texture: Texture, name: str) -> Judgement: ...

    def of_texture(self, texture: Texture, coat: Coat) -> Judgement:
        # Materials that share a picture share its judgement, unless its tiles disagree.
        key = texture, coat.path if texture.files.places[1:] else ""
        if key not in self._textures:
            tiles = [self._of_file(place, texture) for place in texture.files.places]
            fact = f"a texture that is missing, {texture.files.authored}"
            missing = Judgement(Status.FAIL, "missing-texture", fact, "Deliver it")
            self._textures[key] = agreed(tiles, coat) if tiles else missing
        return self._textures[key]

    def _of_file(self, place: Location, texture: Texture) -> Judgement:
        root = self._job.scene.bundle.root
        name = place.relative_to(root)
        try:
            if not lies_in(place, self._job.scene.bundle.roots):
                raise UnreadableImageError("it lies outside the bundle")
            stored = images.pixels(place.read())
        except (UnreadableImageError, *UNREADABLE) as error:
            fact = f"a texture, {name}, that cannot be read: {cause(error)}"
            fix = "Deliver it in the bundle as a PNG or a JPEG"
            return Judgement(Status.UNKNOWN, "unreadable-image", fact, fix)
        return self.of_pixels(stored, texture, name)


class _MaterialJudge(_ColorJudge):
    def __init__(self, check: MaterialCheck, job: Job) -> None:
        super().__init__(job, check.tolerance)
        self._material, self._color = check.material, check.color

    def judge(self, coats: list[Coat]) -> Iterable[tuple[Coat, Judgement]]:
        return [(coat, self._of_coat(coat)) for coat in coats]

    def _of_coat(self, coat: Coat) -> Judgement:
        if coat.material is None:
            return _unbound(coat, f"Bind {self._material or 'one'}")
        if self._material and coat.path != self._material:
            exists = coat.materials.at(Sdf.Path(self._material))
            fix = f"Bind {self._material}" + ("" if exists else ", which the scene does not have")
            return Judgement(Status.FAIL, "wrong-material", f"the material {coat.path}", fix)
        if self._color is None:
            return _PASS
        return agreed([self._of_color(color, coat) for color in coat.colors], coat)

    def _of_color(self, color: BaseColor, coat: Coat) -> Judgement:
        match color:
            case Constant():
                return self._of_values(np.array([color.color]), f"the material {coat.path}")
            case Primvar():
                return self._of_primvar(color, coat)
            case Texture():
                return self.of_texture(color, coat)
        return _unreadable(color, coat)

    def _of_primvar(self, color: Primvar, coat: Coat) -> Judgement:
        primvar, code = primvar_of(coat, color), self._job.scene.clock.code(coat.time)
        value = primvar.ComputeFlattened(code) if primvar else None
        values = rows([color.fallback] if value is None else np.atleast_2d(value), 3)
        if values is None or not len(values):
            return _unreadable(Unreadable(f"primvar {color.name} holds no colours"), coat)
        if primvar and primvar.GetInterpolation() == "uniform" and len(values) == coat.total:
            values = values[coat.faces]
        return self._of_values(values, f"the primvar {color.name}")

    def of_pixels(self, stored: Pixels, texture: Texture, name: str) -> Judgement:
        source = f"the texture {name}"
        shown = self._of_values(pictures.linear_colors(stored, texture).reshape(-1, 3), source)
        if shown.status is Status.FAIL and texture.srgb:
            raw = pictures.linear_colors(stored, replace(texture, srgb=False))
            if self._of_values(raw.reshape(-1, 3), source).status is Status.PASS:
                fix = "Its stored sRGB values do match; if those were meant, give them as linear"
                return replace(shown, status=Status.UNKNOWN, code="color-space", fix=fix)
        return shown

    def _of_values(self, colors: Pixels | Floats, source: str) -> Judgement:
        assert self._color is not None
        # A colour that is not a number is as wrong as can be.
        differences = np.nan_to_num(np.abs(colors - self._color).mean(axis=1), nan=1, posinf=1)
        matching, worst = differences <= self._tolerance + SLACK, float(differences.max())
        if matching.all():
            return replace(_PASS, difference=worst)
        if matching.any():
            share = wording.number(100 * matching.mean(), 3)
            fact = f"varying colours from {source}, of which {share}% match"
            return Judgement(Status.UNKNOWN, "varied-color", fact, _LOOK, worst)
        varies = "mean " if np.ptp(colors, axis=0).max() > self._tolerance else ""
        fact = f"the {varies}colour {_rgb(colors.mean(axis=0, dtype=np.float64))}, from {source}"
        return Judgement(Status.FAIL, "wrong-color", fact, f"Make it {_rgb(self._color)}", worst)


class _TextureJudge(_ColorJudge):
    def __init__(self, check: TextureCheck, reference: Pixels, job: Job) -> None:
        super().__init__(job, check.tolerance)
        self._reference, self._name = reference, check.image.name

    def judge(self, coats: list[Coat]) -> Iterable[tuple[Coat, Judgement]]:
        judged = [(coat, self._of_coat(coat)) for coat in coats]
        textured = [each for each in judged if each[1].code not in ("no-texture", "unbound")]
        # A label on one side of a plain box is that box's texture.
        if textured and len(textured) < len(judged):
            self._job.note("Faces with no texture are passed over where their mesh has one.")
        return textured or judged

    def _of_coat(self, coat: Coat) -> Judgement:
        if coat.material is None:
            return _unbound(coat, f"Bind one that shows {self._name}")
        return agreed([self._of_color(color, coat) for color in coat.colors], coat)

    def _of_color(self, color: BaseColor, coat: Coat) -> Judgement:
        if isinstance(color, Texture):
            return self.of_texture(color, coat)
        if isinstance(color, Unreadable):
            return _unreadable(color, coat)
        fact = f"no base-colour texture in its material, {coat.path}"
        return Judgement(Status.FAIL, "no-texture", fact, f"Connect {self._name} to it")

    def of_pixels(self, stored: Pixels, texture: Texture, name: str) -> Judgement:
        shown = pictures.as_shown(stored, texture)
        found = pictures.difference(shown, self._reference)
        if within(found.mean, self._tolerance):
            if found.patch > max(_STRIKING_PATCH, self._tolerance):
                self._job.note(
                    f"{name} passes on average, but a patch at its {found.where} differs from "
                    f"{self._name} by {found.patch:.2f}."
                )
            return replace(_PASS, difference=found.mean)
        fact = f"a texture, {name}, that differs from {self._name} by {found.mean:.3f}"
        fix = f"It differs most at the {found.where}; use the right picture"
        if change := pictures.rearrangement(shown, self._reference, self._tolerance):
            fix = f"It is that picture {change}; undo that"
        elif shown is not stored and within(
            pictures.difference(stored, self._reference).mean, self._tolerance
        ):
            fix = "The file is right, but its shader tints it; reset the scale, bias or channel"
        return Judgement(Status.FAIL, "wrong-texture", fact, fix, found.mean)


def _unbound(coat: Coat, fix: str) -> Judgement:
    binding = coat.part.prim.GetRelationship("material:binding")
    if binding and (targets := binding.GetTargets()):
        return Judgement(Status.FAIL, "unbound", f"a dead binding to {targets[-1]}", fix)
    display = coat.part.prim.GetAttribute("primvars:displayColor")
    only = ", only a display colour" if display and display.HasAuthoredValue() else ""
    return Judgement(Status.FAIL, "unbound", f"no material{only}", fix)


def _unreadable(color: Unreadable, coat: Coat) -> Judgement:
    fact = f"the material {coat.path}, whose {color.reason}"
    return Judgement(Status.UNKNOWN, "unreadable-shader", fact, _LOOK)


def _rgb(color: Iterable[float]) -> str:
    return f"({', '.join(wording.number(float(channel), 3) for channel in color)})"


CHECKS = (MaterialCheck, TextureCheck)
