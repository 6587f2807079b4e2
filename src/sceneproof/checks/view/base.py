"""What the checks of views share: the view, its camera, and the moments to look at."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from sceneproof.checks.base import Check, all_of
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Measurement, Settled, failed
from sceneproof.checks.parameters import Selector, Viewpoint, Written, is_camera, phrase_of
from sceneproof.checks.proof import FEW_SAMPLES, Sample, axes_part, prove
from sceneproof.checks.view.sight_lines import SightLines
from sceneproof.geometry.motion.timeline import Span
from sceneproof.scene.diagnostics import quiet
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.selection import Subject
from sceneproof.scene.shapes import Surface, Unmeasurable

if TYPE_CHECKING:
    from sceneproof.render.camera import Camera
    from sceneproof.render.renderer import Renderer, RenderScene

_LENS = (
    *("projection", "focalLength", "clippingRange", "horizontalAperture", "verticalAperture"),
    *("horizontalApertureOffset", "verticalApertureOffset"),
)
_renderers: WeakKeyDictionary[Context, Renderer] = WeakKeyDictionary()


class ViewParameter(Written):
    of: Selector | None = None
    """What to frame."""
    from_: Viewpoint = Field("iso", alias="from")
    """front, rear, left, right, top, bottom, iso, or a camera's path."""

    @property
    def is_camera(self) -> bool:
        return is_camera(self.from_)

    @property
    def phrase(self) -> str:
        return phrase_of(self.from_)


def renderer_of(context: Context) -> Renderer:
    """One for a whole run, so that its checks share trees and textures."""
    from sceneproof.render.renderer import Renderer

    if context not in _renderers:
        _renderers[context] = Renderer(context.scene)
    return _renderers[context]


@dataclass(frozen=True)
class ViewedSubject:
    """One subject in the scene as the renderer has it at one moment."""

    subject: Subject
    snapshot: RenderScene
    framed: list[Part]
    """What a view from a direction is fitted to."""
    job: Job

    def camera(self, view: ViewParameter, side: int = 1280) -> Camera:
        """A direction looks along parallel lines from outside the scene, so nothing is skipped."""
        from sceneproof.render import views

        size = (side, side) if view.is_camera else (side, side * 9 // 16)
        try:
            return views.view(self.snapshot, view.from_, self.framed, size, orthographic=True)
        except views.CameraError as error:
            raise Settled(failed(error.path, "no-camera", error.fault)) from None


class ViewCheck(Check):
    """Looks at a moment, which stands for a span while nothing that matters to the view changes."""

    reads_surroundings, settles = True, ("intermittent",)
    most_samples: ClassVar[int] = FEW_SAMPLES

    if TYPE_CHECKING:  # Each check declares the field, with its own default and description.
        view: ViewParameter | None

    @abstractmethod
    def measure_view(self, viewed: ViewedSubject) -> Measurement: ...

    def involved(self, subjects: list[Subject], job: Job) -> list[Part]:
        """The parts whose changes matter. Anything may come into the way."""
        return job.scene.layout.parts

    def look_varies(self, viewed: ViewedSubject, parts: list[Part]) -> bool:
        """Whether the parts' materials or primvars are animated in a way that matters."""
        from sceneproof.render.material_table import MaterialTable

        snapshot = viewed.snapshot
        if not snapshot.materials.varies:
            return False
        numbers = snapshot.ids_of(parts)
        drawn = [snapshot.parts[n] for n in numbers], [snapshot.forms[n] for n in numbers]
        with quiet():
            return MaterialTable(snapshot.scene, snapshot.time, *drawn, snapshot.textures).varies

    def lasts(self, viewed: ViewedSubject, lines: SightLines, span: Span) -> bool:
        """Whether the picture of the subject is sure to stay as it is."""
        if not lines.is_steady(span):
            return False
        if viewed.snapshot.undrawn and any(part.pose.moves for part in viewed.subject.parts):
            return False
        passing = lines.moving_past(span)
        if passing and not all(lines.keeps_place(p, span) for p in lines.crossed_by(passing, span)):
            return False
        if not viewed.snapshot.materials.varies:
            return True
        return not self.look_varies(viewed, list(lines.crossed_by(lines.others, span)))

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        in_frame = all_of(self.choose(self.view.of, job), job) if self.view and self.view.of else []
        framed = [part for each in in_frame for part in each.parts]
        own = [part for subject in subjects for part in subject.parts]
        revealed = own if self.hidden == "include" else []
        viewer = job.scene.layout.nodes.get(self.view.from_) if self.view else None
        involved = self.involved(subjects, job)
        for part in involved:
            if part.changes:
                job.saw_keys(part.pose.chain.keys)
                job.saw_keys(part.shown.keys)

        @cache
        def is_bounded() -> bool:
            return not any(_unbounded_changes(involved, viewer, job.span))

        @cache
        def scenery() -> list[Part]:
            drawn = (job.scene.revealed.get(part, part) if revealed else part for part in involved)
            return [p for p in drawn if isinstance(p.shape, Surface) and p.shown.ever(job.span)]

        def lasts(subject: Subject, viewed: ViewedSubject, span: Span) -> bool:
            camera = viewed.camera(self.view or ViewParameter())
            whole = replace(subject, time=span.start)
            lines = SightLines(whole, camera, viewer, framed or subject.parts, scenery())
            return self.lasts(viewed, lines, span)

        def sample_at(time: float, names: Collection[str]) -> dict[str, Sample]:
            shown = [part for part in revealed if part.shown.at(time)]
            snapshot, samples = renderer_of(job.context).at(time, also=shown), {}
            for subject in (each for each in subjects if each.path in names):
                if (posed := subject.at(time)).parts:
                    viewed = ViewedSubject(posed, snapshot, framed or posed.parts, job)
                    found = self.measure_view(viewed)
                else:
                    found = failed(posed.path, "not-shown", f"is not shown{posed.when}", badness=1)
                can_last = found.holds and not job.span.is_moment and is_bounded()
                can_last = can_last and not self.look_varies(viewed, posed.parts)
                found = replace(found, subject=subject.path, time=time)
                samples[subject.path] = Sample(
                    found, partial(lasts, subject, viewed) if can_last else None
                )
            return samples

        eye = [axes_part(viewer, 0.0, np.zeros(3), 1.0)] if viewer and viewer.pose.moves else []
        parts = {each.path: each.parts for each in subjects}
        return prove(sample_at, parts, [*involved, *eye], job.span, self.most_samples)


def _unbounded_changes(parts: list[Part], viewer: Node | None, span: Span) -> Iterator[bool]:
    """Whether the lens changes, or something that is not drawn, which the layout does not track."""
    for part in parts:
        if isinstance(part.shape, Unmeasurable) and part.shown.ever(span):
            yield part.changes
            yield from (each.ValueMightBeTimeVarying() for each in part.prim.GetAttributes())
    if viewer:
        lens = (viewer.prim.GetAttribute(name) for name in _LENS)
        yield from (each.ValueMightBeTimeVarying() for each in lens if each)
