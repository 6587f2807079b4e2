"""What the stage states of itself, and what it holds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pxr import UsdGeom
from pydantic import BeforeValidator, Field, field_validator, model_validator

from sceneproof.basics import quantities, wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Observation, Outcome, status_of
from sceneproof.checks.parameters import Length, Number, Text, Whole
from sceneproof.checks.stage.duration import has_rate
from sceneproof.scene.scene import Scene


def _one_unit(value: Any) -> Any:
    return f"1 {value}" if isinstance(value, str) and value in quantities.LENGTH.units else value


class Stage(Check):
    """The stage states its units, axis and clock as agreed. A fallback does not count."""

    kind = "stage"
    example = "units: 1 m, up_axis: z"

    units: Annotated[Length, BeforeValidator(_one_unit)] | None = None
    """The length of one unit: `m`, `cm`, `mm`, `in`, or metres as a number."""
    up_axis: Literal["Y", "Z", "y", "z"] | None = None
    """The stage's `upAxis`."""
    rate: Annotated[Number, Field(gt=0)] | None = None
    """Time codes a second."""
    range: tuple[Number, Number] | None = None
    """The start and end time codes."""
    default_prim: Text | None = None
    """Its name or path."""
    cameras: list[Text] = Field(default_factory=list)
    """Each a path, or the name of a camera anywhere in the scene."""
    min_prims: Whole | None = None
    """Prims inside native instances count once for each instance."""
    max_prims: Whole | None = None
    """Counted like `min_prims`."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not self._terms():
            raise ValueError(
                f"give at least one of {wording.listing(list(Stage.model_fields), 9, 'or')}"
            )
        return self

    @field_validator("up_axis")
    @classmethod
    def _one_spelling(cls, axis: str | None) -> str | None:
        return axis and axis.upper()

    def _terms(self) -> list[str]:
        terms = (
            self.units is not None and f"units of {wording.length(self.units)}",
            self.up_axis and f"{self.up_axis} up",
            self.rate and f"{self.rate:g} time codes a second",
            self.range and f"time codes {self.range[0]:g} to {self.range[1]:g}",
            self.default_prim and f"the default prim {self.default_prim}",
            self.cameras
            and f"the camera{'s' * (len(self.cameras) > 1)} {wording.listing(self.cameras, 6)}",
            self.min_prims is not None and f"at least {wording.counted(self.min_prims, 'prim')}",
            self.max_prims is not None and f"at most {wording.counted(self.max_prims, 'prim')}",
        )
        return [term for term in terms if isinstance(term, str)]

    def sentence(self) -> str:
        return f"The stage has {wording.listing(self._terms(), most=9)}"

    def evaluate(self, context: Context) -> Outcome:
        return Outcome([*self._settings(context.scene), *self._contents(context.scene)])

    def _settings(self, scene: Scene) -> Iterator[Observation]:
        stage, root = scene.stage, scene.stage.GetRootLayer()
        if self.units is not None:
            stated = UsdGeom.StageHasAuthoredMetersPerUnit(stage)
            yield _setting(
                "metersPerUnit", stated, UsdGeom.GetStageMetersPerUnit(stage), self.units
            )
        if self.up_axis:
            stated = stage.HasAuthoredMetadata("upAxis")
            yield _setting("upAxis", stated, UsdGeom.GetStageUpAxis(stage), self.up_axis)
        if self.rate:
            rate = stage.GetTimeCodesPerSecond()
            yield _setting("timeCodesPerSecond", has_rate(scene), rate, self.rate)
        if self.range:
            start, end = self.range
            yield _setting("startTimeCode", root.HasStartTimeCode(), root.startTimeCode, start)
            yield _setting("endTimeCode", root.HasEndTimeCode(), root.endTimeCode, end)
        if self.default_prim:
            prim = stage.GetDefaultPrim()
            found = str(prim.GetPath()) if prim else f'"{root.defaultPrim}", which names no prim'
            wanted = "/" + self.default_prim.lstrip("/")
            yield _setting("defaultPrim", root.HasDefaultPrim(), found, wanted)

    def _contents(self, scene: Scene) -> Iterator[Observation]:
        cameras = [node.path for node in scene.layout.nodes.values() if node.type == "Camera"]
        others = f"its cameras are {wording.listing(cameras)}" if cameras else "it has none"
        for camera in self.cameras:
            found = any(path == camera or path.endswith(f"/{camera}") for path in cameras)
            message = f"is not a camera of the stage; {others}"
            yield Observation(camera, status_of(found), message, "no-camera")
        if self.min_prims is not None or self.max_prims is not None:
            count = len(scene.layout.nodes)
            too_few = count < (self.min_prims or 0)
            too_many = self.max_prims is not None and count > self.max_prims
            limit = (
                f"at least {self.min_prims:,}" if too_few else f"at most {self.max_prims or 0:,}"
            )
            message = f"has {wording.counted(count, 'prim')} (wanted: {limit})"
            yield Observation(
                "stage", status_of(not too_few and not too_many), message, "prim-count"
            )


def _setting(name: str, stated: bool, found: float | str, wanted: float | str) -> Observation:
    if isinstance(found, str) or isinstance(wanted, str):
        agrees = found == wanted
    else:
        agrees = math.isclose(found, wanted, rel_tol=1e-6)
        found, wanted = wording.number(found, 7), wording.number(wanted, 7)
    message = f"is {found}, not {wanted}"
    if not stated:
        message = f"is not authored; set it to {wanted} in the root layer"
    return Observation(name, status_of(stated and agrees), message, name)
