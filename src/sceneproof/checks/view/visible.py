"""Whether a subject can be seen."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.basics.wording import percent
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.parameters import Number
from sceneproof.checks.view.base import ViewCheck, ViewedSubject, ViewParameter
from sceneproof.scene.layout import Part
from sceneproof.scene.shapes import Unmeasurable

if TYPE_CHECKING:
    from sceneproof.render.camera import Camera
    from sceneproof.render.silhouettes import Sight


class Visible(ViewCheck):
    """That share of each subject's silhouette is unobstructed and in frame.

    Rays are spread over the subject itself, so no picture size matters. Glass and cut-outs hide
    what is behind them only if they stop half of its light. A failure names what is in the way. It
    does not judge apparent size, contrast or lighting.

    It is UNKNOWN when the verdict depends on sampling error, on an opacity that cannot be read, on
    a face in the same plane as another part's, or on something that is not drawn, such as a cable.

    Every direction is orthographic, so name a camera for a viewer inside the scene. Over an
    interval in which anything in the scene changes, it can FAIL but not PASS; ask with `at`.
    """

    kind, measures = "visible", "the share, from 0 to 1"
    example = "select: /World/Sign, view: {from: /World/Camera}, min: 0.9"

    view: ViewParameter
    """`{of: selection, from: direction or camera}`. Without `of`, each subject is framed."""
    min: Annotated[Number, Field(ge=0, le=1)] = 1.0
    """The least share."""

    def sentence(self) -> str:
        share = "All" if self.min == 1 else f"At least {percent(self.min)}"
        return f"{share} of {self.select} is seen {self.view.phrase}"

    def wanted(self) -> str:
        return f"at least {self.min:g}"

    def measure_view(self, viewed: ViewedSubject) -> Measurement:
        from sceneproof.render.silhouettes import sight

        camera = viewed.camera(self.view)
        found = sight(viewed.snapshot, camera, viewed.subject.parts)
        if found.through:
            viewed.job.note(f"Seen through {names_of(found.through)}, which lets light pass.")
        passed = Measurement(True, round(found.seen, 3), badness=1 - found.seen, place=found.place)
        fact = f"is {percent(found.seen)} visible {self.view.phrase}{viewed.subject.when}"
        fact += f" (wanted: at least {percent(self.min)})"
        if found.seen + found.error + sum(found.perhaps_through.values()) < self.min:
            code, why = obstruction(found, camera, self.view)
            return replace(passed, holds=False, code=code, message=f"{fact}: {why}")
        if doubt := self._doubt(found):
            code, why, action = doubt
            return passed.doubted(code, f"{fact}, but {why}", action=action)
        return passed

    def _doubt(self, found: Sight) -> tuple[str, str, NextAction] | None:
        """The code, reason and next action, if the share that is seen may be too small."""
        sure, tied = found.seen - found.error, sum(found.coincident.values())
        if found.seen + found.error < self.min:
            why = f"the opacity of {names_of(found.perhaps_through)} cannot be read here"
            why += "; judge it in another render"
            return "unreadable-shader", why, NextAction.REVIEW_FINDING
        if sure < self.min and self.min > 0:
            why = (
                "that is too near the limit for sampled rays to decide; move the limit or the view"
            )
            return "at-the-limit", why, NextAction.REVIEW_SPECIFICATION
        if max(sure - tied, 0) < self.min:
            why = (
                f"{percent(tied)} of it lies in one plane with {names_of(found.coincident)}, and a "
                "renderer may draw either; move it forward by 1 mm"
            )
            return "coincident", why, NextAction.REPAIR_SCENE
        if max(sure - tied - sum(found.perhaps_behind.values()), 0) < self.min:
            part = max(found.perhaps_behind, key=found.perhaps_behind.__getitem__)
            assert isinstance(part.shape, Unmeasurable)
            why = (
                f"{part.path} may be in the way, and is not drawn because it {part.shape.reason}; "
                "deliver it as a sound mesh, or judge it in another render"
            )
            return "unmeasurable", why, NextAction.REVIEW_SPECIFICATION
        return None


def obstruction(found: Sight, camera: Camera, view: ViewParameter) -> tuple[str, str]:
    """A code for the chief reason why some of a silhouette is unseen, and all the reasons."""
    if not found.samples:
        return "no-silhouette", "it is edge-on from there, or wholly transparent"
    planes = f"{wording.length(camera.near)} to {wording.length(camera.far)}"
    # Only a camera can stand inside a room.
    inside = "" if view.is_camera else ", or name a camera if the viewer stands nearer than that"
    reasons = {
        "hidden": (
            sum(found.hidden_by.values()),
            f"behind {names_of(found.hidden_by)}",
            f"Clear the line of sight{inside}",
        ),
        "out-of-frame": (
            found.out_of_frame,
            "out of frame",
            "Move it, or aim the camera" if view.is_camera else "Add it to the view's `of`",
        ),
        "clipped": (
            found.clipped,
            f"outside the camera's clipping range of {planes}",
            "Widen clippingRange",
        ),
    }
    order = sorted(reasons, key=lambda code: -reasons[code][0])
    facts = [
        f"{percent(share)} is {why}" for share, why, _ in map(reasons.__getitem__, order) if share
    ]
    return order[0], f"{wording.listing(facts)}. {reasons[order[0]][2]}"


def names_of(shares: dict[Part, float]) -> str:
    return wording.listing(list(dict.fromkeys(part.name for part in shares)))
