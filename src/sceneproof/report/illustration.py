"""Illustrate a result. What cannot be drawn, or not in good time, is said to be missing."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.progress import Progress, silent
from sceneproof.checks.outcome import Curve
from sceneproof.geometry.motion.timeline import NO_KEYS
from sceneproof.render.renderer import Renderer
from sceneproof.report.drawing import layer, plots
from sceneproof.report.drawing.locating import LocatedFinding, SurfaceIndex, keys_of, locate
from sceneproof.report.drawing.pictures import draw_picture
from sceneproof.report.exhibits import Exhibits, FindingImage
from sceneproof.report.html import Outline
from sceneproof.report.kinematics import kinematics_of
from sceneproof.report.viewer import document
from sceneproof.report.viewer.detail import DetailBudget
from sceneproof.scene import diagnostics
from sceneproof.scene.layout import Part
from sceneproof.scene.posing import Posing
from sceneproof.scene.rereading import key_of
from sceneproof.scene.scene import Scene

LAYER = "findings.usda"
_MOST_PICTURES, _PICTURE_SECONDS = 16, 15.0
_MOST_PLOTS, _PLOT_SECONDS = 16, 5.0
_MOST_LOCATED = 200
"""Findings in the 3D view and the layer."""
_MOST_MOMENTS = 40
"""Distinct times among those, since all motion is stored at each."""
_MOST_PARTS_FOR_KEYS = 200


def illustrate(
    result: Result,
    scene: Scene,
    curves: Mapping[str, Curve],
    out: Path,
    progress: Progress = silent,
    simulations: Mapping[str, Scene] | None = None,
) -> tuple[Exhibits, str | None]:
    """Also gives the text of the USD layer, if any finding has a place.

    `simulations` has the scene that a finding was measured in, by its id, if that was simulated.
    """
    illustrator = _Illustrator(result, scene, simulations or {}, progress)
    with diagnostics.quiet(), _attempt("The scene", illustrator.exhibits.omissions):
        illustrator.draw(curves, out)
    return illustrator.exhibits, illustrator.layer


@contextmanager
def _attempt(what: str, reasons: list[str]) -> Iterator[None]:
    """A failure to draw adds a sentence to `reasons`, and never costs the result."""
    try:
        yield
    except Exception as error:
        cause = diagnostics.cause(error)
        if not isinstance(error, InputError):
            cause = f"{type(error).__name__}: {cause}; this is a fault of ours, so please report it"
        reasons.append(f"{what} could not be drawn: {cause}. The result is not affected.")


def _timer(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() < end


def _draw_posed(
    located: LocatedFinding, surfaces: SurfaceIndex, renderer: Renderer
) -> FindingImage:
    """As `draw_picture`, with the scene's joints at the finding's values."""
    scene = Posing(surfaces.scene).posed(located.finding.pose or {})
    posed = SurfaceIndex(scene)
    there = locate(posed, located.row, located.finding)
    assert there is not None, "it has the same parts as the delivered scene"
    picture = draw_picture(there, posed, Renderer(scene, renderer))
    located.camera, located.frame = there.camera, there.frame
    located.ghost = [surfaces.parts[posed.numbers[part]] for part in there.ghost]
    return picture


def _with_delivered_parts(
    findings: list[LocatedFinding], surfaces: SurfaceIndex
) -> list[LocatedFinding]:
    """The 3D view holds the delivered parts alone, and moves them as they were simulated."""
    if not any(each.simulated for each in findings):
        return findings
    delivered = {key_of(part): part for part in surfaces.parts}

    def own(parts: list[Part]) -> list[Part]:
        return [delivered[key] for key in map(key_of, parts) if key in delivered]

    return [
        replace(
            located,
            highlights=[replace(each, parts=own(each.parts)) for each in located.highlights],
            ghost=own(located.ghost),
        )
        for located in findings
    ]


class _Illustrator:
    def __init__(
        self, result: Result, scene: Scene, simulations: Mapping[str, Scene], progress: Progress
    ) -> None:
        self._scene, self._simulations, self._progress = scene, simulations, progress
        self._simulated: dict[Scene, SurfaceIndex] = {}
        self._outline = Outline(result)
        self._findings: dict[str, LocatedFinding] = {}
        self.exhibits = Exhibits()
        self.layer: str | None = None

    def draw(self, curves: Mapping[str, Curve], out: Path) -> None:
        exhibits, leads = self.exhibits, self._outline.leads()
        surfaces, renderer = SurfaceIndex(self._scene), Renderer(self._scene)
        with _attempt("The kinematic tree", exhibits.omissions):
            exhibits.kinematics = kinematics_of(self._scene)
        self._locate(surfaces, leads)
        self._plot([finding for _, finding in leads if finding.id in curves], curves)
        placed = [finding for _, finding in leads if finding.id in self._findings]
        self._picture(placed, surfaces, renderer)
        findings = list(self._findings.values())
        bundle = self._scene.bundle
        # The layer lies over the scene's file, so that must be USD, and be what was measured.
        if findings and bundle.conversion is None and bundle.is_saved:
            with _attempt(LAYER, exhibits.omissions):
                self.layer = layer.write_layer(self._scene, findings, out)
                exhibits.layer = LAYER
        self._progress("preparing the 3D view", 0, 1)
        with _attempt("The 3D view", exhibits.omissions):
            findings = _with_delivered_parts(findings, surfaces)
            built = document.build(surfaces, renderer.textures, findings, DetailBudget())
            exhibits.view, exhibits.view_notes = built
            exhibits.simulates = any(each.simulated for each in findings)

    def _reasons(self, finding: Finding) -> list[str]:
        return self.exhibits.excuses.setdefault(finding.id, [])

    def _locate(self, surfaces: SurfaceIndex, leads: list[tuple[Requirement, Finding]]) -> None:
        found, moments, left_out = dict[str, LocatedFinding](), set[float](), 0
        for row, finding in (*leads, *self._outline.followers()):
            moment = finding.time or 0.0
            if len(found) >= _MOST_LOCATED or len(moments | {moment}) > _MOST_MOMENTS:
                left_out += 1
                continue
            with _attempt("Its picture", self._reasons(finding)):
                if (run := self._simulations.get(finding.id)) and run not in self._simulated:
                    self._simulated[run] = SurfaceIndex(run)
                if located := locate(self._simulated[run] if run else surfaces, row, finding):
                    located.simulated = run
                    found[finding.id] = located
                    moments.add(moment)
        # Numbered as the page lists them.
        order = [fold.worst.id for fold in self._outline.folds if fold.worst]
        self._findings = {name: found[name] for name in (*order, *found) if name in found}
        self.exhibits.numbers = {name: number for number, name in enumerate(self._findings, 1)}
        self._note_left_out(left_out, "no place in the 3D view or the layer")

    def _plot(self, findings: list[Finding], curves: Mapping[str, Curve]) -> None:
        most, seconds = _MOST_PLOTS, _PLOT_SECONDS
        for finding in self._within_budget(findings, most, 2 * seconds, "plotting", "no plot"):
            curve, located = curves[finding.id], self._findings.get(finding.id)
            with _attempt("Its plot", self._reasons(finding)):
                moment = located.time if located and finding.time is not None else finding.time
                keys = keys_of(located.parts[:_MOST_PARTS_FOR_KEYS]) if located else NO_KEYS
                in_time = _timer(seconds / min(len(findings), most))
                if plot := plots.plot(curve, plots.sample(curve, moment, keys, in_time), moment):
                    self.exhibits.plots[finding.id] = plot

    def _picture(self, findings: list[Finding], surfaces: SurfaceIndex, renderer: Renderer) -> None:
        most, seconds, activity = _MOST_PICTURES, _PICTURE_SECONDS, "drawing the findings"
        for finding in self._within_budget(findings, most, seconds, activity, "no picture"):
            with _attempt("Its picture", self._reasons(finding)):
                located = self._findings[finding.id]
                if run := located.simulated:
                    picture = draw_picture(located, self._simulated[run], Renderer(run, renderer))
                    picture = replace(picture, notes=("As simulated.", *picture.notes))
                else:
                    draw = _draw_posed if finding.pose else draw_picture
                    picture = draw(located, surfaces, renderer)
                self.exhibits.pictures[finding.id] = picture

    def _within_budget(
        self, findings: list[Finding], most: int, seconds: float, activity: str, lack: str
    ) -> Iterator[Finding]:
        """The clock starts after the first, which may have to wait for kernels to compile."""
        chosen, done, in_time = findings[:most], 0, None
        while done < len(chosen) and (in_time is None or in_time()):
            self._progress(activity, done, len(chosen))
            yield chosen[done]
            done, in_time = done + 1, in_time or _timer(seconds)
        self._note_left_out(len(findings) - done, lack)

    def _note_left_out(self, count: int, what: str) -> None:
        if count:
            findings = wording.counted(count, "listed finding has", "listed findings have")
            self.exhibits.omissions.append(f"To keep this report quick, {findings} {what}.")
