"""What the checks of views share: the view, its camera, and the moments to look at."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from sceneproof.checks.base import Settled, SubjectCheck, missing_from, moments, worst_of_samples
from sceneproof.checks.context import Context, Job
from sceneproof.checks.outcome import Observation, failed
from sceneproof.checks.parameters import Selector, Written
from sceneproof.checks.viewpoints import Viewpoint, is_camera, phrase_of
from sceneproof.scene.layout import Part
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.render.camera import Camera
    from sceneproof.render.renderer import Renderer, RenderScene

_SPREAD = 13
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
class Sitting:
    """One subject before the renderer, at one moment."""

    subject: Subject
    """With only the parts that are shown then."""
    snapshot: RenderScene
    framed: list[Part]
    job: Job

    @property
    def when(self) -> str:
        return self.job.when(self.snapshot.time)

    def camera(self, view: ViewParameter, side: int = 1280) -> Camera:
        """A direction looks along parallel lines from outside the scene, so nothing is skipped."""
        from sceneproof.render import views

        size = (side, side) if view.is_camera else (side, side * 9 // 16)
        try:
            return views.view(self.snapshot, view.from_, self.framed, size, orthographic=True)
        except views.CameraError as error:
            raise Settled(failed(error.path, "no-camera", error.fault)) from None


class ViewCheck(SubjectCheck):
    """Looks at a moment. Over an interval in which anything changes it can fail, but not pass."""

    @property
    @abstractmethod
    def seen_in(self) -> ViewParameter | None: ...

    @abstractmethod
    def look(self, sitting: Sitting) -> Observation: ...

    def involved(self, subjects: list[Subject], job: Job) -> list[Part]:
        """The parts whose changes matter. Anything may come into the way."""
        return job.scene.layout.parts

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Observation]:
        view, framed = self.seen_in, []
        if view and view.of:
            selection = self.choose(view.of, job)
            if missing := missing_from(selection, job):
                raise Settled(*missing)
            framed = [part for subject in selection.subjects for part in subject.parts]
        own = [part for subject in subjects for part in subject.parts]
        revealed = own if self.hidden == "include" else []
        seen: dict[str, list[Observation]] = {subject.name: [] for subject in subjects}
        times = self._times(subjects, revealed, job)
        for time in times:
            shown = [part for part in revealed if part.shown.at(time)]
            snapshot = renderer_of(job.context).at(time, also=shown)
            for subject in subjects:
                if parts := subject.parts_at(time):
                    sitting = Sitting(replace(subject, parts=parts), snapshot, framed or parts, job)
                    observation = self.look(sitting)
                else:
                    message = f"is not shown{job.when(time)}"
                    observation = replace(failed(subject.name, "not-shown", message), badness=1)
                seen[subject.name].append(replace(observation, time=time))
        return [worst_of_samples(each, name, len(times) > 1) for name, each in seen.items()]

    def _times(self, subjects: list[Subject], revealed: list[Part], job: Job) -> list[float]:
        involved, span = self.involved(subjects, job), job.span
        for part in involved:
            if part.changes:
                job.saw_keys(part.pose.chain.keys)
                job.saw_keys(part.shown.keys)
        times = moments(involved, span)
        if span.is_moment:
            return times
        snapshot = renderer_of(job.context).at(span.start, also=revealed)
        if snapshot.wardrobe.varies or any(self._other_changes(snapshot, job)):
            times = np.union1d(times, np.linspace(span.start, span.end, _SPREAD)).tolist()
        return times

    def _other_changes(self, snapshot: RenderScene, job: Job) -> Iterator[bool]:
        """Of the camera, and of curves and the like, whose points the layout does not follow."""
        for part in snapshot.undrawn:
            yield from (each.ValueMightBeTimeVarying() for each in part.prim.GetAttributes())
        if (view := self.seen_in) and (node := job.scene.layout.nodes.get(view.from_)):
            yield node.pose.moves
            yield from (each.ValueMightBeTimeVarying() for each in node.prim.GetAttributes())
