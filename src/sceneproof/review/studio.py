"""The built-in renderer at work on requests."""

from __future__ import annotations

import io

import numpy as np

from sceneproof.acceptance.result import Lens
from sceneproof.basics import wording
from sceneproof.basics.wording import percent
from sceneproof.checks.context import Context
from sceneproof.checks.view.base import renderer_of
from sceneproof.checks.view.visible import names_of
from sceneproof.render import views
from sceneproof.render.camera import Camera
from sceneproof.render.frames import Frame, Quality, render
from sceneproof.render.silhouettes import Sight, sight
from sceneproof.review.plan import PlannedCapture
from sceneproof.review.records import Sighting

_SAMPLES = 8000


class CaptureRenderer:
    def __init__(self, context: Context) -> None:
        self._renderer = renderer_of(context)
        self._last: tuple[str, Frame] | None = None

    def draw(self, want: PlannedCapture) -> tuple[bytes, list[str]]:
        """A PNG with nothing drawn over it, and what in it is not as the scene has it."""
        frame, encoded = self._frame(want, "normal"), io.BytesIO()
        frame.image.save(encoded, "PNG")
        return encoded.getvalue(), frame.snapshot.notes

    def survey(self, want: PlannedCapture) -> Sighting:
        drawn = self._last is not None and self._last[0] == want.key
        frame = self._last[1] if self._last and drawn else self._frame(want, "draft")
        snapshot, camera = frame.snapshot, frame.camera
        parts = [part for subject in want.subjects for part in subject.parts]
        shown = {snapshot.parts[n] for n in np.union1d(frame.ids, frame.solid_ids) if n >= 0}
        found = sight(snapshot, camera, parts, _SAMPLES) if parts else None
        return Sighting(
            sceneproof=1,
            pixels=int((frame.pixels_of(parts) if want.subjects else frame.ids >= 0).sum()),
            seen=None if found is None else round(found.seen, 3),
            hindrance="" if found is None else _hindrance(found),
            unseen=[each.name for each in want.subjects if shown.isdisjoint(each.parts)],
            camera=_lens(camera),
        )

    def _frame(self, want: PlannedCapture, quality: Quality) -> Frame:
        request = want.request
        assert request.view is not None and request.size is not None
        snapshot = self._renderer.at(request.at or 0.0)
        parts = [part for subject in want.subjects for part in subject.parts]
        camera = views.view(snapshot, request.view, parts, request.size)
        self._last = want.key, render(snapshot, camera, quality=quality)
        return self._last[1]


def _hindrance(found: Sight) -> str:
    if not found.samples:
        return "it is edge-on from there, or wholly transparent"
    shares = [
        (sum(found.hidden_by.values()), f"behind {names_of(found.hidden_by)}"),
        (found.out_of_frame, "out of frame"),
        (found.clipped, "outside the camera's clipping range"),
    ]
    facts = [f"{percent(min(x, 1))} is {why}" for x, why in sorted(shares, reverse=True) if x]
    return wording.listing(facts)


def _lens(camera: Camera) -> Lens:
    vectors = {
        "position": camera.position,
        "direction": camera.axes[2],
        "up": camera.axes[1],
        "window": camera.window,
    }
    rounded = {name: (np.round(vector, 6) + 0.0).tolist() for name, vector in vectors.items()}
    return Lens.model_validate({**rounded, "orthographic": camera.orthographic})
