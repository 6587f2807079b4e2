"""What a contract asks of the stage as a whole."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath
from typing import Annotated, Any, Literal
from zipfile import ZipFile, is_zipfile

from pxr import Usd, UsdGeom
from pydantic import AfterValidator, BeforeValidator, Field

from sceneproof.basics import quantities, wording
from sceneproof.checks.base import StageCheck
from sceneproof.checks.context import Context
from sceneproof.checks.outcome import Measurement, Outcome, failed
from sceneproof.checks.parameters import Length, Number, Seconds, Text, Whole, within
from sceneproof.geometry.tolerances import SLACK
from sceneproof.scene.scene import Scene


class Duration(StageCheck):
    """The stage plays that long."""

    kind, unit, measures = "duration", "s", "(end − start) / rate"
    example = "seconds: 4"

    seconds: Seconds
    """From the start time code to the end time code."""
    tolerance: Seconds | None = None
    """By default one frame."""

    def sentence(self) -> str:
        return f"The stage plays for {self.wanted()}"

    def wanted(self) -> str:
        tolerance = "one frame" if self.tolerance is None else wording.seconds(self.tolerance)
        return f"{wording.seconds(self.seconds)} ± {tolerance}"

    def covers_motion(self, outcome: Outcome) -> bool:
        return True

    def measure_row(self, context: Context) -> Outcome:
        clock = context.scene.clock
        tolerance = clock.frame if self.tolerance is None else self.tolerance
        start, end, rate = (wording.number(x, 9) for x in (clock.start, clock.end, clock.rate))
        message = (
            f"plays for {wording.seconds(clock.duration)}, not {wording.seconds(self.seconds)}: "
            f"time codes {start} to {end} at {rate} a second"
        )
        if not _has_rate(context.scene):
            message += ", which is USD's fallback; author timeCodesPerSecond"
        holds = within(abs(clock.duration - self.seconds), tolerance)
        found = Measurement(holds, clock.duration, message, badness=0, code="wrong-duration")
        return Outcome([replace(found, subject="stage")])


def _has_rate(scene: Scene) -> bool:
    root = scene.stage.GetRootLayer()
    return bool(root.HasTimeCodesPerSecond() or root.HasFramesPerSecond())


def _one_unit(value: Any) -> Any:
    return f"1 {value}" if isinstance(value, str) and value in quantities.LENGTH.units else value


def _within_delivery(name: str) -> str:
    path = PureWindowsPath(name)
    if path.anchor or ".." in path.parts or not path.parts or "**" in name:
        raise ValueError("must be relative to the delivery, with no .. and no **")
    return path.as_posix()


_USES: dict[str, tuple[Callable[[Usd.Prim], bool], str]] = {
    "variants": (Usd.Prim.HasVariantSets, "has variants; deliver the chosen one as plain prims"),
    "instances": (
        lambda prim: prim.IsInstance() or prim.IsA(UsdGeom.PointInstancer),
        "uses instancing; deliver each copy as prims of its own",
    ),
    "payloads": (Usd.Prim.HasAuthoredPayloads, "has a payload; make it a reference, or flatten it"),
}


def _delivered(name: str, scene: Scene) -> Measurement:
    bundle = scene.bundle
    paths = (each for each in bundle.root.glob(name) if each.is_file() and each.stat().st_size)
    is_there = any(each.resolve().is_relative_to(bundle.root.resolve()) for each in paths)
    if not is_there and bundle.path.suffix.lower() == ".usdz" and is_zipfile(bundle.path):
        with ZipFile(bundle.path) as package:
            names = [each.filename for each in package.infolist() if each.file_size]
        is_there = any(PurePosixPath("/", each).match(f"/{name}") for each in names)
    message = "is not in the delivery, or is empty; deliver it"
    return Measurement(is_there, None, message, code="no-file", subject=name)


class Stage(StageCheck):
    """The stage has the agreed units, axis, clock and make-up. A fallback does not count."""

    kind = "stage"
    example = "units: 1 m, up_axis: z"

    units: Annotated[Length, BeforeValidator(_one_unit)] | None = None
    """The length of one unit: `m`, `cm`, `mm`, `in`, or metres as a number."""
    up_axis: Annotated[Literal["Y", "Z", "y", "z"], AfterValidator(str.upper)] | None = None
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
    forbid: list[Literal["variants", "instances", "payloads"]] = Field(default_factory=list)
    """What it must not use. Instances are native ones and PointInstancers."""
    files: list[Annotated[Text, AfterValidator(_within_delivery)]] = Field(default_factory=list)
    """Files that must be delivered and not be empty, relative to the delivery's folder or package.
    A name may hold `*`."""

    def validate_parameters(self) -> None:
        if not self._terms():
            keys = wording.listing(list(Stage.model_fields), 9, "or")
            raise ValueError(f"give at least one of {keys}")
        if self.min_prims == 0:
            raise ValueError("`min_prims: 0` could never fail")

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
            self.forbid and f"no {wording.listing(self.forbid, joiner='or')}",
            self.files
            and f"the file{'s' * (len(self.files) > 1)} {wording.listing(self.files, 6)}",
        )
        return [term for term in terms if isinstance(term, str)]

    def sentence(self) -> str:
        return f"The stage has {wording.listing(self._terms(), most=9)}"

    def measure_row(self, context: Context) -> Outcome:
        scene = context.scene
        found = [*self._settings(scene), *self._contents(scene), *self._forbidden(scene)]
        return Outcome(found + [_delivered(name, scene) for name in self.files])

    def _forbidden(self, scene: Scene) -> Iterator[Measurement]:
        if not self.forbid:
            return
        yield Measurement(True, subject="stage")
        for prim in scene.stage.Traverse(Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)):
            for name in self.forbid:
                if _USES[name][0](prim):
                    yield failed(str(prim.GetPath()), f"has-{name}", _USES[name][1])

    def _settings(self, scene: Scene) -> Iterator[Measurement]:
        stage, root = scene.stage, scene.stage.GetRootLayer()
        if self.units is not None:
            stated = UsdGeom.StageHasAuthoredMetersPerUnit(stage)
            unit = UsdGeom.GetStageMetersPerUnit(stage)
            yield _setting("metersPerUnit", stated, unit, self.units)
        if self.up_axis:
            stated = stage.HasAuthoredMetadata("upAxis")
            yield _setting("upAxis", stated, UsdGeom.GetStageUpAxis(stage), self.up_axis)
        if self.rate:
            rate = stage.GetTimeCodesPerSecond()
            yield _setting("timeCodesPerSecond", _has_rate(scene), rate, self.rate)
        if self.range:
            start, end = self.range
            yield _setting("startTimeCode", root.HasStartTimeCode(), root.startTimeCode, start)
            yield _setting("endTimeCode", root.HasEndTimeCode(), root.endTimeCode, end)
        if self.default_prim:
            prim = stage.GetDefaultPrim()
            found = str(prim.GetPath()) if prim else f'"{root.defaultPrim}", which names no prim'
            wanted = "/" + self.default_prim.lstrip("/")
            yield _setting("defaultPrim", root.HasDefaultPrim(), found, wanted)

    def _contents(self, scene: Scene) -> Iterator[Measurement]:
        cameras = [node.path for node in scene.layout.nodes.values() if node.type == "Camera"]
        others = f"its cameras are {wording.listing(cameras)}" if cameras else "it has none"
        for camera in self.cameras:
            found = any(path == camera or path.endswith(f"/{camera}") for path in cameras)
            message = f"is not a camera of the stage; {others}"
            yield Measurement(found, None, message, code="no-camera", subject=camera)
        if self.min_prims is not None or self.max_prims is not None:
            count = len(scene.layout.nodes)
            least, most = self.min_prims or 0, count if self.max_prims is None else self.max_prims
            limit = f"at least {least:,}" if count < least else f"at most {most:,}"
            message = f"has {wording.counted(count, 'prim')} (wanted: {limit})"
            holds = least <= count <= most
            yield Measurement(holds, None, message, code="prim-count", subject="stage")


def _setting(name: str, stated: bool, found: float | str, wanted: float | str) -> Measurement:
    if isinstance(found, str) or isinstance(wanted, str):
        agrees = found == wanted
    else:
        agrees = math.isclose(found, wanted, rel_tol=SLACK)
        found, wanted = wording.number(found, 7), wording.number(wanted, 7)
    message = f"is {found}, not {wanted}"
    if not stated:
        message = f"is not authored; set it to {wanted} in the root layer"
    return Measurement(stated and agrees, None, message, code=name, subject=name)


CHECKS = (Duration, Stage)
