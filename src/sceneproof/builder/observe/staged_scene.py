"""A scene in the agent's frame and by the agent's names, ready to be rendered."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from pxr import Gf, Usd, UsdGeom

from sceneproof.builder.observe.cameras import MOST_POINTS, USUAL_SIZE, camera_for, foreground
from sceneproof.builder.observe.inputs import FLOOR, AgentView, Staging
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners, union
from sceneproof.render.camera import Camera, Size
from sceneproof.render.frames import render
from sceneproof.render.labels import ObjectMap
from sceneproof.render.meshes import polygons_of
from sceneproof.render.overlays import Canvas
from sceneproof.render.pen import TEXT_SIZE
from sceneproof.render.renderer import Renderer, RenderScene
from sceneproof.render.views import in_stage_axes, outline
from sceneproof.scene.layout import Part, read_layout
from sceneproof.scene.placement import boxes_under

BACKDROP = (0.6, 0.69, 0.81)
_SLAB_COLOR = (0.56, 0.54, 0.5)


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
        self._nodes = scene.layout.nodes | {
            each.path: each for node in scene.layout.nodes.values() for each in node.instances or ()
        }
        self._slab_stage = Usd.Stage.CreateInMemory() if staging.slab is not None else None
        paths = {FLOOR: staging.floor or ""} | {n: it.path for n, it in staging.objects.items()}
        slab = self._slab()
        self.owners = dict.fromkeys(slab, FLOOR) | {
            part: name
            for name in sorted(paths, key=lambda name: len(paths[name]))
            for part in self.parts_at([paths[name]])
        }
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

    def drawn(self, name: str) -> list[Part]:
        return [part for part in self.parts[name] if part in self.snapshot.numbers]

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
