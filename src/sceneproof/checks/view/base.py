"""What the checks of views share: the view, its camera, and the moments to look at."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from sceneproof.checks.base import Check, all_of
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Measurement, Settled, failed
from sceneproof.checks.parameters import Selector, Viewpoint, Written, is_camera, phrase_of
from sceneproof.checks.proof import sample_times, worst_sample
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.render.camera import Camera
    from sceneproof.render.renderer import Renderer, RenderScene

_EVEN_SAMPLES = 13
"""How many moments are looked at where something changes whose keys are not known."""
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
    """Looks at a moment. Over an interval in which anything changes it can fail, but not pass."""

    if TYPE_CHECKING:  # Each check declares the field, with its own default and description.
        view: ViewParameter | None

    @abstractmethod
    def measure_view(self, viewed: ViewedSubject) -> Measurement: ...

    def involved(self, subjects: list[Subject], job: Job) -> list[Part]:
        """The parts whose changes matter. Anything may come into the way."""
        return job.scene.layout.parts

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        in_frame = all_of(self.choose(self.view.of, job), job) if self.view and self.view.of else []
        framed = [part for each in in_frame for part in each.parts]
        own = [part for subject in subjects for part in subject.parts]
        revealed = own if self.hidden == "include" else []
        samples: dict[str, list[Measurement]] = {subject.path: [] for subject in subjects}
        times = self._times(subjects, revealed, job)
        for time in times:
            shown = [part for part in revealed if part.shown.at(time)]
            snapshot = renderer_of(job.context).at(time, also=shown)
            for subject in subjects:
                if (posed := subject.at(time)).parts:
                    viewed = ViewedSubject(posed, snapshot, framed or posed.parts, job)
                    found = self.measure_view(viewed)
                else:
                    found = failed(posed.path, "not-shown", f"is not shown{posed.when}", badness=1)
                samples[subject.path].append(replace(found, subject=subject.path, time=time))
        return [worst_sample(each, path, len(times) > 1) for path, each in samples.items()]

    def _times(self, subjects: list[Subject], revealed: list[Part], job: Job) -> list[float]:
        involved, span = self.involved(subjects, job), job.span
        for part in involved:
            if part.changes:
                job.saw_keys(part.pose.chain.keys)
                job.saw_keys(part.shown.keys)
        times = sample_times(involved, span)
        if span.is_moment:
            return times
        snapshot = renderer_of(job.context).at(span.start, also=revealed)
        if snapshot.materials.varies or any(self._other_changes(snapshot, job)):
            times = np.union1d(times, np.linspace(span.start, span.end, _EVEN_SAMPLES)).tolist()
        return times

    def _other_changes(self, snapshot: RenderScene, job: Job) -> Iterator[bool]:
        """Whether the camera changes, or curves and the like, which the layout does not track."""
        for part in snapshot.undrawn:
            yield from (each.ValueMightBeTimeVarying() for each in part.prim.GetAttributes())
        if self.view and (node := job.scene.layout.nodes.get(self.view.from_)):
            yield node.pose.moves
            yield from (each.ValueMightBeTimeVarying() for each in node.prim.GetAttributes())
