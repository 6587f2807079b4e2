"""Whether a subject can be seen."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pxr import Sdf, Usd
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction
from sceneproof.basics.wording import percent
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.parameters import MILLIMETRE, Number
from sceneproof.checks.view.base import ViewCheck, ViewedSubject, ViewParameter
from sceneproof.checks.view.sight_lines import SightLines
from sceneproof.geometry.boxes import diagonal, union
from sceneproof.geometry.motion.timeline import Span
from sceneproof.geometry.tolerances import TINY
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of
from sceneproof.scene.scene import Scene
from sceneproof.scene.shapes import Unmeasurable

if TYPE_CHECKING:
    from sceneproof.render.camera import Camera
    from sceneproof.render.silhouettes import Sight


class Visible(ViewCheck):
    """That share of each subject's silhouette is unobstructed and in frame.

    Rays are spread over the subject itself. Glass and cut-outs hide what is behind them only if
    they stop half of its light. A failure names what is in the way. What is seen must cover
    `min_pixels`. It does not judge contrast or lighting.

    It is UNKNOWN when the verdict depends on sampling error, on an opacity that cannot be read, on
    a face in the same plane as another part's, or on something that is not drawn, such as a cable.

    Every direction is orthographic, so name a camera for a viewer inside the scene.

    Over an interval it can PASS while the subject keeps its place in the picture and nothing that
    moves comes before it, or while all of it stays in frame with nothing before its box.
    """

    kind, measures = "visible", "the share, from 0 to 1"
    example = "select: /World/Sign, view: {from: /World/Camera}, min: 0.9"

    view: ViewParameter
    """`{of: selection, from: direction or camera}`. Without `of`, each subject is framed."""
    min: Annotated[Number, Field(ge=0, le=1)] = 1.0
    """The least share."""
    min_pixels: Annotated[Number, Field(ge=0)] = 9.0
    """The least area that is seen, in a picture 1,280 pixels wide. A subject under 1 mm across that
    is framed by itself is judged in a picture of the whole scene."""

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
        perhaps_seen = found.seen + sum(found.perhaps_through.values())
        pixels = perhaps_seen * found.pixels / self._zoom(viewed) ** 2
        if self.min > 0 and pixels < self.min_pixels:
            size = wording.length(diagonal(viewed.subject.box()))
            message = (
                f"is too small to be seen {self.view.phrase}{viewed.subject.when}: it is {size} "
                f"across, and covers {wording.number(pixels, 2)} pixels of a picture 1,280 wide "
                f"(wanted: at least {self.min_pixels:g}). Make it larger, or bring it nearer"
            )
            return replace(passed, holds=False, code="too-small", message=message)
        if doubt := self._doubt(found):
            code, why, action = doubt
            return passed.doubted(code, f"{fact}, but {why}", action=action)
        return passed

    def _zoom(self, viewed: ViewedSubject) -> float:
        """How much a speck is magnified by a view that is fitted to it."""
        size = diagonal(union(boxes_of(viewed.framed, viewed.subject.time)))
        if self.view.is_camera or size >= MILLIMETRE:
            return 1.0
        return max(diagonal(viewed.snapshot.bounds) / max(size, TINY), 1.0)

    def look_varies(self, viewed: ViewedSubject, parts: list[Part]) -> bool:
        """A lamp that blinks hides no more than one that does not."""
        return super().look_varies(viewed, parts) and _animates_more_than_colour(viewed.job.scene)

    def lasts(self, viewed: ViewedSubject, lines: SightLines, span: Span) -> bool:
        if super().lasts(viewed, lines, span):
            return True
        snapshot = viewed.snapshot
        if snapshot.undrawn or self._zoom(viewed) > 1 or not lines.stays_clear(span):
            return False
        drawn = (part for part in viewed.subject.parts if part in snapshot.numbers)
        opaque = [part for part in drawn if not snapshot.bindings_of(part).translucent]
        return lines.least_pixels(opaque, span) > self.min_pixels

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


def _animates_more_than_colour(scene: Scene) -> bool:
    prims = scene.stage.Traverse(Usd.TraverseInstanceProxies())
    return any(
        each.ValueMightBeTimeVarying()
        for prim in prims
        for each in prim.GetAuthoredAttributes()
        if each.GetName().startswith(("inputs:", "primvars:", "indices"))
        and (
            each.GetTypeName().scalarType != Sdf.ValueTypeNames.Color3f
            or "opacity" in each.GetName().lower()
        )
    )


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
