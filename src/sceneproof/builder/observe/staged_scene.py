"""A scene in the agent's frame and by the agent's names, and what each view of it shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from pxr import Gf, Usd, UsdGeom

from sceneproof.builder.observe.cameras import (
    EMPTY_BOX,
    MOST_POINTS,
    USUAL_SIZE,
    VIEWS,
    axes_of,
    camera_for,
    foreground,
    named_view,
)
from sceneproof.builder.observe.inputs import FLOOR, AgentView, Staging, nodes_by_path, owners_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners, union
from sceneproof.geometry.tolerances import FAR
from sceneproof.render.camera import Camera, Size
from sceneproof.render.labels import ObjectMap
from sceneproof.render.meshes import polygons_of
from sceneproof.render.overlays import Canvas
from sceneproof.render.pen import INK, TEXT_SIZE
from sceneproof.render.renderer import Renderer, RenderScene, render
from sceneproof.render.silhouettes import Sight, sight
from sceneproof.render.views import in_stage_axes, outline
from sceneproof.scene.layout import Part, read_layout
from sceneproof.scene.placement import boxes_under

BACKDROP = (0.6, 0.69, 0.81)
RULERS = 50, 22
"""The pixels that the plan's scale takes at the left and at the bottom."""
_MARGINS = np.array([26, 30])
_LEAST_SPAN = 1e-4
_GROUND_SHOWN = 0.5
"""How much of a delivery's ground the plan shows, against the span of its objects."""
_SLAB_COLOR = (0.56, 0.54, 0.5)
LEAST_PIXELS = 20
_LEAST_SHARE = 0.15
_PLENTY_OF_PIXELS = 600
"""So many show an object, however much of it is covered."""
_RAYS, _ADVICE_RAYS = 1000, 400
_ADVICE_MARGIN = 2.0
"""Advice is tried with few rays, so it has to clear the limits by this factor."""
_GOOD_SHARE = 0.7
_MOST_BLAMED, _LEAST_BLAME = 3, 0.1
_MOST_DELIVERED = 8
"""Once so many objects are hidden, those that were delivered hidden are not reported."""


@dataclass(frozen=True, eq=False)
class Viewport:
    """One rendered view within a step's image."""

    canvas: Canvas
    objects: ObjectMap
    cut: list[Part]
    """What was left out, so that the camera sees past it."""


class StagedScene:
    def __init__(self, renderer: Renderer, staging: Staging) -> None:
        self.renderer, self.staging, scene = renderer, staging, renderer.scene
        self._to_agent = np.eye(4)
        self._to_agent[:3, :3] = np.transpose([in_stage_axes(scene, axis) for axis in np.eye(3)])
        self._to_agent[3, 2] = -staging.level
        self._nodes = nodes_by_path(scene)
        self._slab_stage = Usd.Stage.CreateInMemory() if staging.slab is not None else None
        paths = {FLOOR: staging.floor or ""} | {n: it.path for n, it in staging.objects.items()}
        slab = self._slab()
        self.owners = dict.fromkeys(slab, FLOOR) | owners_of(scene, paths)
        """The name of the object that each part belongs to."""
        self.parts: dict[str, list[Part]] = {name: [] for name in paths}
        for part, name in self.owners.items():
            self.parts[name].append(part)
        unplaced = {p for n, it in staging.objects.items() if not it.placed for p in self.parts[n]}
        shown = [part for part in scene.visible_parts if part not in unplaced]
        self.snapshot = renderer.of(shown + slab, to_z_up=self._to_agent)
        boxes = boxes_under(self.snapshot.forms, self.snapshot.matrices)
        ids = {name: self.snapshot.ids_of(self.parts[name]) for name in staging.objects}
        self.boxes = {name: union(boxes[own]) for name, own in ids.items() if own}
        """Of every named thing that is drawn, but the floor slab."""
        self.movable = [name for name in self.boxes if not staging.objects[name].fixed]
        self.backdrops = {name for name in self.boxes if staging.objects[name].backdrop}

    def parts_at(self, paths: Iterable[str]) -> list[Part]:
        nodes, parts = filter(None, map(self._nodes.get, paths)), self.renderer.scene.layout.parts
        return [part for node in nodes for part in parts[node.start : node.stop]]

    def kind(self, name: str) -> str:
        return self.staging.objects[name].kind or name

    def size(self, name: str) -> Floats:
        return np.asarray(np.ptp(self.boxes[name], axis=0))

    def camera(self, view: AgentView, size: Size = USUAL_SIZE) -> Camera:
        focus = [name for name in view.focus if name in self.boxes]
        points = {name: corners(self.boxes[name]) for name in focus or self.boxes}
        subjects = focus or foreground(points, self.backdrops)
        for name in subjects:
            forms = (self.snapshot.forms[at] for at in self.snapshot.ids_of(self.parts[name]))
            if sum(len(polygons_of(form)[0]) for form in forms) * len(subjects) <= MOST_POINTS:
                points[name] = outline(self.snapshot, self.parts[name])
        return camera_for(view, points, self.backdrops, size)

    def viewport(self, camera: Camera, cut: Iterable[str], shadows: bool = True) -> Viewport:
        """`cut` holds the paths of what to leave out."""
        hide = self.parts_at(cut)
        frame = render(
            self.snapshot, camera, hide=hide, ground=False, backdrop=BACKDROP, shadows=shadows
        )
        background = self.parts.keys() - (set(self.movable) - self.backdrops)
        return Viewport(Canvas(frame, TEXT_SIZE), ObjectMap(frame, self.parts, background), hide)

    def plan_bounds(self) -> Floats:
        if not self.boxes:
            return EMPTY_BOX
        near = union(np.array([self.boxes[n] for n in foreground(self.boxes, self.backdrops)]))
        reach = _GROUND_SHOWN * np.ptp(near, axis=0).max()
        return np.clip(union(np.array([*self.boxes.values()])), near[0] - reach, near[1] + reach)

    def plan(self, size: Size) -> Viewport:
        """The scene fills what the rulers and the walls' names leave."""
        box, rulers = self.plan_bounds(), np.array(RULERS)
        sides = box[1] - box[0]
        spans = np.maximum(sides[:2], max(0.5 * sides[2], _LEAST_SPAN))
        pixel = (spans / (size - rulers - 2 * _MARGINS)).max()
        x, y = np.array(size) * pixel / 2
        position = np.append(box.mean(axis=0)[:2] - rulers * pixel / 2, max(box[1, 2], 0) + 1)
        camera = Camera(position, axes_of(0, 90), (-x, x, -y, y), size, orthographic=True)
        # In a plan, a shadow would look like a footprint.
        plan = self.viewport(camera, self.staging.cut_in_plan(), shadows=False)
        _draw_edges(plan)
        return plan

    def alone(self, name: str) -> RenderScene:
        """One object, unturned, so that the world's sides are its own."""
        parts, unturn = self.parts[name], np.eye(4)
        unturn[:3, :3] = self.staging.objects[name].turn.T
        shown = [part for part in parts if part.shown.at(0.0)] or parts
        # A renderer of its own, so that the main one keeps the whole scene's meshes.
        renderer = Renderer(self.renderer.scene, self.renderer)
        return renderer.of(shown, to_z_up=self._to_agent @ unturn)

    def _slab(self) -> list[Part]:
        """It has a stage of its own, since the scene that is measured must not hold it."""
        if self._slab_stage is None or (box := self.staging.slab) is None:
            return []
        matrix = np.diag([*(box[1] - box[0]) / 2, 1])
        matrix[3, :3] = box.mean(axis=0)
        cube = UsdGeom.Cube.Define(self._slab_stage, "/SceneproofSlab")
        cube.AddTransformOp().Set(Gf.Matrix4d(matrix @ np.linalg.inv(self._to_agent)))
        cube.CreateDisplayColorAttr([_SLAB_COLOR])
        return read_layout(self._slab_stage, self.renderer.scene.clock, 1.0).parts


def _draw_edges(plan: Viewport) -> None:
    """Lines where the height jumps: from above, a chair's back has the colour of its seat."""
    depth = np.minimum(plan.canvas.frame.depth, FAR, dtype=np.float32)
    owners, least = plan.objects.nearest, 3 * plan.canvas.camera.pixel_at(0)
    edges = np.zeros(depth.shape, dtype=bool)
    for a, b in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        drop = depth[a] - depth[b]
        steep = (np.abs(drop) > least) | (owners[a] != owners[b])
        edges[a] |= steep & (drop > 0)  # On the lower side, so that small things keep their colour.
        edges[b] |= steep & (drop <= 0)
    plan.canvas.pen.blend(INK, 0.43 * edges)


@dataclass(frozen=True)
class Hidden:
    by: list[str]
    """What covers most of it first. Empty if it is only too small."""
    advice: str
    """An action that shows it; empty if no named view does."""


def shown_and_hidden(
    staged: StagedScene, viewports: Sequence[Viewport]
) -> tuple[set[str], dict[str, Hidden]]:
    """Of the placed objects. The agent's own viewport comes first."""
    view, shown, hidden = staged.staging.view, set[str](), dict[str, Hidden]()
    close_up = any(name in staged.boxes for name in view.focus) or view.zoom > 1 or any(view.shift)
    boxes = corners(np.array([staged.boxes[name] for name in staged.movable]).reshape(-1, 2, 3))
    sure = np.transpose([_surely_enough(each.canvas.camera, boxes) for each in viewports])
    for name, enough in zip(staged.movable, sure, strict=True):
        pixels = [viewport.objects.pixels[name] for viewport in viewports]
        if (enough <= pixels).any():
            shown.add(name)
            continue
        sights = []
        for viewport, counted in zip(viewports, pixels, strict=True):
            camera, parts = viewport.canvas.camera, staged.parts[name]
            sights.append(found := sight(staged.snapshot, camera, parts, _RAYS, viewport.cut))
            # The buffers hold only two layers, so they miss glass that is behind glass.
            if _is_enough(max(counted, _pixels_seen(found)), found):
                shown.add(name)
                break
        else:
            left_out = close_up and sights[0].out_of_frame > 0
            too_many = staged.staging.objects[name].untouched and len(hidden) >= _MOST_DELIVERED
            if name in view.focus or not (left_out or too_many):
                hidden[name] = Hidden(_occluders(staged, sights), _advice(staged, name))
    return shown, hidden


def _surely_enough(camera: Camera, boxes: Floats) -> Floats:
    """For each box's corners, the pixels that show an object even if it fills their rectangle.

    An object that has so many needs no rays, which in a large world would be most of a step's cost.
    """
    places = camera.project(boxes.reshape(-1, 3))[:, :2].reshape(-1, 8, 2)
    needed = np.maximum(LEAST_PIXELS, _LEAST_SHARE * np.ptp(places, axis=1).prod(axis=1))
    return np.asarray(np.fmin(needed, _PLENTY_OF_PIXELS))  # A corner behind the camera gives NaN.


def _pixels_seen(found: Sight) -> float:
    """Of two faces in one plane either may be drawn, so such a face counts as hidden."""
    return found.pixels * (found.seen - sum(found.coincident.values()))


def _pixels_in_frame(found: Sight) -> float:
    return found.pixels * (1 - found.out_of_frame)


def _is_enough(pixels: float, found: Sight) -> bool:
    needed = max(LEAST_PIXELS, _LEAST_SHARE * _pixels_in_frame(found))
    return pixels >= min(needed, _PLENTY_OF_PIXELS)


def _occluders(staged: StagedScene, sights: list[Sight]) -> list[str]:
    """Nothing is blamed for an object that would be too small anyway, unless it covers half."""
    blame: dict[str, float] = defaultdict(float)
    for found in sights:
        whole = _pixels_in_frame(found)
        covers = [*found.hidden_by.items(), *found.coincident.items()]
        if _pixels_seen(found) < whole / 2 or whole >= 2 * LEAST_PIXELS:
            total = sum(share for _, share in covers)
            for part, share in covers:
                blame[staged.owners.get(part, part.name)] += share / total
    worst = sorted(blame, key=lambda name: -blame[name])[:_MOST_BLAMED]
    return [name for name in worst if blame[name] >= _LEAST_BLAME]


def _advice(staged: StagedScene, name: str) -> str:
    shares: dict[str, float] = {}
    for side in dict.fromkeys(["iso", *VIEWS]):
        camera = staged.camera(named_view(side, focus=(name,)))
        cut = staged.parts_at(staged.staging.cut_away(camera.position))
        found = sight(staged.snapshot, camera, staged.parts[name], _ADVICE_RAYS, cut)
        if _is_enough(_pixels_seen(found) / _ADVICE_MARGIN, found):
            shares[side] = _pixels_seen(found) / found.pixels
            if shares[side] >= _GOOD_SHARE:
                break
    return f'FocusOn("{name}", "{max(shares, key=shares.__getitem__)}", 1)' if shares else ""
