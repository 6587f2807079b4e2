"""Draws the picture for a request, and measures how much of its target is in view."""

import io

import numpy as np

from sceneproof.acceptance.result import CaptureRequest, Lens
from sceneproof.basics import wording
from sceneproof.basics.wording import percent
from sceneproof.checks.context import Context
from sceneproof.checks.view.base import renderer_of
from sceneproof.checks.view.visible import names_of
from sceneproof.render import views
from sceneproof.render.camera import Camera
from sceneproof.render.renderer import Frame, Quality, render
from sceneproof.render.silhouettes import Sight, sight
from sceneproof.review.records import Sighting
from sceneproof.scene.selection import Subject

_SAMPLES = 8000


class CaptureRenderer:
    def __init__(self, context: Context) -> None:
        self._renderer = renderer_of(context)
        self._last: tuple[CaptureRequest, Frame] | None = None

    def draw(self, request: CaptureRequest, subjects: list[Subject]) -> tuple[bytes, list[str]]:
        """A PNG with no overlay, and notes on what the renderer could not show faithfully."""
        frame, encoded = self._frame(request, subjects, "normal"), io.BytesIO()
        frame.image.save(encoded, "PNG")
        return encoded.getvalue(), frame.snapshot.notes

    def survey(self, request: CaptureRequest, subjects: list[Subject]) -> Sighting:
        if self._last and self._last[0].name == request.name:  # The picture that was just drawn.
            frame = self._last[1]
        else:
            frame = self._frame(request, subjects, "draft")
        snapshot, camera = frame.snapshot, frame.camera
        parts = [part for subject in subjects for part in subject.parts]
        shown = {snapshot.parts[n] for n in np.union1d(frame.ids, frame.solid_ids) if n >= 0}
        found = sight(snapshot, camera, parts, _SAMPLES) if parts else None
        return Sighting(
            sceneproof=1,
            pixels=int((frame.pixels_of(parts) if subjects else frame.ids >= 0).sum()),
            seen=None if found is None else round(found.seen, 3),
            hindrance="" if found is None else _hindrance(found),
            unseen=[each.path for each in subjects if shown.isdisjoint(each.parts)],
            camera=_lens(camera),
        )

    def _frame(self, request: CaptureRequest, subjects: list[Subject], quality: Quality) -> Frame:
        assert request.view is not None and request.size is not None
        snapshot = self._renderer.at(request.at or 0.0)
        parts = [part for subject in subjects for part in subject.parts]
        camera = views.view(snapshot, request.view, parts, request.size)
        self._last = request, render(snapshot, camera, quality=quality)
        return self._last[1]


def _hindrance(found: Sight) -> str:
    """Why part of the target is not seen, as a clause."""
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
