"""Verbs that put things against a wall or against an object's side."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import angles_of, point, turning
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.observe.inputs import CEILING, FLOOR
from sceneproof.builder.verbs.base import Number
from sceneproof.builder.verbs.placing.base import (
    Direction,
    LookAt,
    PlacingVerb,
    PlanPoint,
    compass,
    keyword,
    look_at_of,
    named_in,
    split_target,
    yaw_to,
)
from sceneproof.builder.verbs.placing.context import LEVEL_DROP, PlacementContext, metres, xy_text
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.builder.verbs.placing.sides import SideName, TargetSide, Upright, read_side
from sceneproof.collision.sweeping import UP, touches
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.tolerances import CONTACT_DEPTH, RESTING_GAP, START_CLEARANCE

_TURNS = {"target": 180, "toward": 180, "towards": 180, "in": 180, "away": 0, "out": 0}
_TUCKED = 1e-4
"""Metres by which two outlines overlap before one is said to be under the other."""
_EYE_LEVEL = 1.5
_USUAL_LEAN, _GREATEST_LEAN = 15.0, 45.0
_FLAT = 0.25
"""What is lower than this share of its length was modelled lying down."""


class Beside(PlacingVerb):
    """Stands it next to an object, on what that stands on; or with its back to a wall. Several
    line up along the side.
    """

    examples = (
        {"name": "chair", "target": "desk", "side": "front", "gap": -0.15, "facing": "target"},
        {"name": "bookcase", "target": "wall_north", "along": -1.2},
    )

    target: str
    """An object or a wall."""
    side: SideName = "right"
    """front and back are the target's own; left and right are as you see them when looking at its
    front; the compass is the world's. Ignored for a wall."""
    gap: Number | None = None
    """Between their outlines; default 0.05, or 0.01 from a wall. Below 0 tucks it under, as far as
    it will go."""
    along: Number | None = None
    """From the side's middle, towards +X or +Y. Default: the nearest free place."""
    facing: Direction | None = None
    """As Face's target, or "target", "away" or "same" (as the target: a new object's default)."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target, *named_in(self.facing, *_TURNS, "same")]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        side = TargetSide(context, target, self.side)
        look_at = self._look_at(side)
        gap = (0.01 if side.room else 0.05) if self.gap is None else self.gap
        height = side.footing + START_CLEARANCE if side.footing >= START_CLEARANCE else 0.0
        groups = [
            self._turned(group.mounted(None), side, look_at, gap).standing((0, 0), height)
            for group in context.pick_all(names, target)
        ]
        spare = side.length - sum(group.root.width(side.run) for group in groups)
        spacing = 0.01 if side.room else max(spare / len(groups), 0.02)
        done = side.line_up(groups, self.along, spacing, lambda it: _stand(side, it, gap))
        apart = done[0].root.span(side.out)[0] - side.solid.span(side.out)[1]
        how = f", {metres(abs(apart))} {'under it' if apart < -_TUCKED else 'from it'}"
        fell = height - done[0].bottom > LEVEL_DROP
        context.note(
            f"{wording.listing(names)}: at {side.where(done)}{'' if side.room else how}, "
            f"facing {compass(done[0].root.yaw)}"
            f"{f', but down at height {metres(done[0].bottom)}' if fell else ''}."
        )

    def _look_at(self, side: TargetSide) -> LookAt | None:
        if self.facing is None:
            return float(side.yaw) if side.room else None
        if isinstance(self.facing, str):
            word = "target" if self.facing == self.target else keyword(self.facing)
            if word in _TURNS:
                return float(side.yaw + _TURNS[word])
            if word == "same":
                return side.solid.yaw
        return look_at_of(side.context, self.facing)

    def _turned(
        self, group: ObjectGroup, side: TargetSide, look_at: LookAt | None, gap: float
    ) -> ObjectGroup:
        if look_at is None:
            return group if group.root.entry.placed else group.facing(side.solid.yaw)
        # Where it will stand depends a little on how it is turned.
        for _ in range(1 if isinstance(look_at, float) else 3):
            out = side.solid.span(side.out)[1] + gap + group.root.width(side.out) / 2
            yaw = yaw_to(look_at, side.out * out + side.run * (side.middle + (self.along or 0)))
            group = group if yaw is None else group.facing(yaw)
        return group


def _stand(side: TargetSide, group: ObjectGroup, gap: float) -> ObjectGroup | str:
    context = side.context
    if side.room:
        group = (side.approach(group) or group).moved(side.out * max(gap, 0))
    elif gap < 0:
        group = side.approach(group, -gap) or group
    else:
        group = group.moved(side.out * gap)
    found = context.rest(group)
    if found == side.name:
        # A rug has raised it into what it was tucked under.
        backs = (context.rest(group.moved(side.out * by)) for by in np.arange(1, 21) * 0.02)
        found = next((each for each in backs if each != side.name), found)
    if isinstance(found, str):
        return context.runs_into(found)
    return found.group if context.steady(found) else f"would tip off the edge of {found.on}"


class Mount(PlacingVerb):
    """Fixes it with its back to a wall or to an object's side, or hangs it by its top from the
    ceiling or under an object. It then counts as held up. Several line up.
    """

    examples = (
        {"name": "picture", "target": "wall_north", "height": 1.6, "along": 0.8},
        {"name": "pendant", "target": "ceiling", "offset": [0, 0.5]},
    )

    target: str
    """A wall, "ceiling", or an object."""
    height: Number | None = None
    """Of its centre above the floor. Default: 1.5 on a wall, or an object's middle."""
    along: Number | None = None
    """As in Beside."""
    side: Annotated[Literal[Upright, "under"], read_side] = "front"
    """Of an object, as in Beside."""
    offset: PlanPoint | None = None
    """Only for hanging: [x, y] from the target's centre."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        is_under = self.side == "under" and target not in (FLOOR, *context.walls)
        if target == CEILING or is_under:
            return self._hang(context, context.pick_all(names, target, whole=True), target)
        if self.offset is not None:
            raise ActionError(
                "offset is for hanging from above. On a wall or a side, send height and along."
            )
        side = TargetSide(context, target, self.side)
        groups = context.pick_all(names, target, whole=True)
        groups = [self._raised(group.facing(side.yaw), side) for group in groups]
        spacing = min(0.15, 0.4 * min(group.root.width(side.run) for group in groups))
        done = side.line_up(groups, self.along, spacing, lambda group: _fix(side, group))
        height = metres(done[0].root.center[2])
        return context.note(f"{wording.listing(names)}: on {side.where(done)}, {height} up.")

    def _raised(self, group: ObjectGroup, side: TargetSide) -> ObjectGroup:
        middle = float(group.root.center[2])
        least = middle - group.bottom
        most = side.room.size[2] - (group.box[1, 2] - middle) if side.room else np.inf
        if self.height is None:
            height = max(min(_EYE_LEVEL if side.room else side.solid.center[2], most), least)
        elif least - CONTACT_DEPTH <= self.height <= most + CONTACT_DEPTH:
            height = self.height
        else:
            limit = f"of {metres(least)} or more"
            if side.room:
                limit = f"from {metres(least)} to {metres(most)}"
            raise ActionError(
                f"at height {metres(self.height)}, {group.name} would go through the "
                f"{'floor' if self.height < least else 'ceiling'}. The height is that of its "
                f"centre: send one {limit}."
            )
        return group.moved(UP * (height - middle))

    def _hang(self, context: PlacementContext, groups: list[ObjectGroup], target: str) -> None:
        above = context.solids[target]
        axis = np.eye(2)[above.size[:2].argmax()]
        pitch = above.size[:2].max() / len(groups)
        for number, group in enumerate(groups):
            shift = axis * pitch * (number - (len(groups) - 1) / 2)
            place = above.center[:2] + (self.offset or 0) + shift
            group = group.standing(place, above.bottom - group.height - START_CLEARANCE)
            if (stop := group.root.travel(UP, {target: above})) is None:
                raise ActionError(
                    f"{target} is not above {xy_text(place)}: it covers {xy_text(above.box[0])} to "
                    f"{xy_text(above.box[1])}. The offset counts from its centre."
                )
            group = group.moved(UP * stop.distance)
            other = context.blocker(group)
            if other or group.bottom < -CONTACT_DEPTH or context.above_rugs(group) is not group:
                trouble = context.runs_into(other) if other else "is in the floor"
                raise ActionError(
                    f"hanging from {target} at {xy_text(place)}, {group.name} reaches down to "
                    f"{metres(group.bottom)} and {trouble}. Send another offset, or Scale it."
                )
            context.put(group, Mounting(holder=target, direction=point(UP)))
            unused = "" if self.height is None else " Only a longer cord would bring it lower."
            context.note(
                f"{group.name} hangs from {target} at {xy_text(place)}, down to "
                f"{metres(group.bottom)}.{unused}"
            )


def _fix(side: TargetSide, group: ObjectGroup) -> ObjectGroup | str:
    if (fixed := side.approach(group)) is None:
        low, high = metres(side.solid.bottom), metres(side.solid.top)
        return f"meets nothing at that height (it spans {low} to {high})"
    if (raised := side.context.above_rugs(fixed)) is not fixed:
        return _fix(side, group.moved(UP * (raised.bottom - fixed.bottom)))
    if other := side.context.blocker(fixed):
        return side.context.runs_into(other)
    return fixed.mounted(Mounting(holder=side.name, direction=point(-side.out)))


class Lean(PlacingVerb):
    """Tilts it back until it rests against a wall or an object, with its foot on the ground.
    Something modelled lying flat is stood on end first.
    """

    examples = ({"name": "ladder", "target": "wall_east", "along": 1},)

    target: str
    """A wall or an object."""
    angle: Annotated[Number, Field(ge=1, le=75)] | None = None
    """Degrees from upright. Default: about 15."""
    side: SideName = "front"
    """Of an object, as in Beside."""
    along: Number | None = None
    """As in Beside."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        side = TargetSide(context, target, self.side)
        tilted = [self._tilted(group, side) for group in context.pick_all(names, target)]
        groups = [group for group, _ in tilted]
        done = side.line_up(groups, self.along, 0.05, lambda group: _prop(side, group))
        angle = wording.degrees(round(tilted[0][1], 1))
        context.note(f"{wording.listing(names)}: leaning {angle} against {side.where(done)}.")

    def _tilted(self, group: ObjectGroup, side: TargetSide) -> tuple[ObjectGroup, float]:
        x, y, z = group.root.posed(rotation=(0, 0, 0)).size
        upright = np.eye(3)
        if z < _FLAT * max(x, y) and z <= min(x, y):
            upright = turning((0, 0, 90 * (x > y))) @ turning((90, 0, 0))
        _, depth, height = np.abs((x, y, z) @ upright)
        # Any less, and it would drop back on its base.
        tipping = math.degrees(math.atan2(depth, height)) + 3
        angle = self.angle or min(max(_USUAL_LEAN, tipping), _GREATEST_LEAN)
        rotation = angles_of(upright @ turning((-angle, 0, side.yaw)))
        group = group.following(group.root.posed(rotation=rotation)).mounted(None)
        return group.standing((0, 0), side.footing + START_CLEARANCE), angle


def _prop(side: TargetSide, group: ObjectGroup) -> ObjectGroup | str:
    context = side.context
    for _ in range(3):
        if (near := side.approach(group)) is None:
            return "meets nothing to rest against"
        held = context.solids.pop(side.name)
        found = context.rest(near)
        context.solids[side.name] = held
        if isinstance(found, str):
            return context.runs_into(found)
        stood = found.group
        if abs(rise := stood.bottom - group.bottom) < 2 * START_CLEARANCE:
            break
        group = group.moved(UP * rise)  # Its foot is on a rug, or past an edge.
    root = stood.root
    if context.blocker(stood) or not touches(root, side.solid):
        return "finds no footing"
    gap = nearest(root.body, side.solid.body, RESTING_GAP)
    if gap and not side.room and gap.on_b[2] < root.bottom + 0.4 * root.size[2]:
        return f"would topple over it: they touch at height {metres(gap.on_b[2])}, below its middle"
    return stood
