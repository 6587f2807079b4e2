"""One shot: its staging is saved as USD, and the panel is drawn from what was saved."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from sceneproof.acceptance.opening import open_scene
from sceneproof.basics import wording
from sceneproof.basics.files import write_whole
from sceneproof.builder.edit import names
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.publishing import write_scene
from sceneproof.builder.edit.solids import heading, nodes_by_path, yaw_of
from sceneproof.builder.session.observer import staging_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import TIME_SLACK
from sceneproof.render import views
from sceneproof.render.camera import Camera
from sceneproof.render.frames import Frame, render
from sceneproof.render.overlays import Canvas
from sceneproof.render.renderer import Renderer, RenderScene
from sceneproof.render.silhouettes import sight
from sceneproof.scene.layout import Node, Part
from sceneproof.storyboard import continuity, framing, takes
from sceneproof.storyboard.layer import shot_layer
from sceneproof.storyboard.verbs import Shot


@dataclass(frozen=True)
class DrawnShot:
    take: takes.Take
    framing: str
    frame: Frame
    labelled: dict[str, list[Part]]
    notes: list[str]

    def with_labels(self, halved: bool = False) -> Image.Image:
        """Halved first, so that the names stay legible."""
        frame, half = self.frame, (slice(None, None, 2),) * 2
        if halved:
            ids, depth, solid = frame.ids[half], frame.depth[half], frame.solid_ids[half]
            camera = replace(frame.camera, size=(ids.shape[1], ids.shape[0]))
            frame = Frame(
                frame.snapshot, camera, np.array(frame.image.reduce(2)), ids, depth, solid
            )
        canvas = Canvas(frame)
        canvas.labels(self.labelled)
        return canvas.image


def draw(shot: Shot, time: float, editor: SceneEditor, folder: Path) -> DrawnShot:
    """Raises `ActionError` rather than spend a turn on a panel that misses its subject."""
    write_scene(editor, folder / takes.SCENE)
    staged = _ShotScene(editor, Renderer(open_scene(folder / takes.SCENE, None)), time)
    subjects = staged.chosen(shot.subject or ())
    camera, words = staged.camera(shot, subjects)
    hidden = staged.chosen([*(shot.hide or ()), *staged.walls_before(camera, shot, subjects)])
    if instances := [name for name, node in hidden.items() if "[" in node.path]:
        raise ActionError(f"{instances[0]} is one of a PointInstancer's, and cannot be hidden.")
    hide = [part for node in hidden.values() for part in staged.parts(node)]
    frame = render(staged.snapshot, camera, hide=hide)
    for name, node in subjects.items():
        if not frame.pixels_of(staged.parts(node)).any():
            raise ActionError(staged.why_unseen(name, node, camera, hide))
    cast = staged.cast
    take = takes.Take(staging=editor.save(), figures=continuity.figures_in(frame, cast))
    shown = continuity.in_frame(take.figures)
    labelled = {names.label(name): staged.parts(cast[name]) for name in shown}
    drawn = DrawnShot(take, words, frame, labelled, staged.snapshot.notes)
    paths = [node.path for node in hidden.values()]
    write_whole(
        folder / takes.SHOT, shot_layer(shot.name, staged.scene, camera, time, paths).encode()
    )
    write_whole(folder / takes.PANEL, png(frame.image))
    write_whole(folder / takes.LABELLED, png(drawn.with_labels()))
    write_whole(folder / takes.FACTS, take.model_dump_json().encode())
    return drawn


def png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


class _ShotScene:
    """The saved scene at the shot's time, by the builder's names."""

    def __init__(self, editor: SceneEditor, renderer: Renderer, time: float) -> None:
        self._editor, self.scene = editor, renderer.scene
        duration = self.scene.clock.duration
        if time > duration + TIME_SLACK:
            plays = f"plays from 0 s to {wording.seconds(duration)}" if duration else "is still"
            raise ActionError(f"`time` is {wording.seconds(time)}, but the scene {plays}.")
        self.snapshot: RenderScene = renderer.at(time)
        nodes = nodes_by_path(self.scene)
        self.nodes = {name: nodes[entry.path] for name, entry in editor.present.items()}
        objects = {name for name, entry in editor.objects.items() if not entry.backdrop}
        self.cast = {name: node for name, node in self.nodes.items() if name in objects}

    def parts(self, node: Node) -> list[Part]:
        own = self.scene.layout.parts[node.start : node.stop]
        return [part for part in own if part in self.snapshot.numbers]

    def chosen(self, written: Sequence[str]) -> dict[str, Node]:
        found, nodes = {}, self.scene.layout.nodes
        for each in written:
            if each in nodes:
                found[each] = nodes[each]
            elif each.startswith("/"):
                hint = "".join(
                    f' Did you mean "{it}"?' for it in wording.closest(each[:200], nodes)
                )
                raise ActionError(f"the scene has no prim {names.quoted(each)}.{hint}")
            else:
                for name in names.matching([each], self._editor.objects | self._editor.fixed):
                    if name not in self.nodes:
                        raise ActionError(f"{name} is unplaced, so no panel shows it. Place it.")
                    found[name] = self.nodes[name]
        return found

    def walls_before(self, camera: Camera, shot: Shot, subjects: dict[str, Node]) -> list[str]:
        """The paths of what to cut away. A delivery's own camera sees the delivery whole."""
        cut = staging_of(self._editor).cut_away(self._z_up(camera.position))
        walls = self._editor.session.walls
        return [
            path
            for path, name in cut.items()
            if name not in subjects and path in self.scene.layout.nodes
            if name in walls or not shot.camera
        ]

    def camera(self, shot: Shot, subjects: dict[str, Node]) -> tuple[Camera, str]:
        """With its framing in words."""
        if shot.camera:
            paths = views.cameras(self.scene)
            meant = [it for it in paths if it.lower().endswith(f"/{shot.camera.lower()}")]
            path = meant[0] if len(meant) == 1 else shot.camera
            camera = views.authored(self.scene, path, self.snapshot.time, framing.SIZE)
            return camera, f"through {path}"
        framed = subjects or self.cast or self.nodes
        groups = {name: parts for name, node in framed.items() if (parts := self.parts(node))}
        if absent := [name for name in subjects if name not in groups]:
            raise ActionError(f"{wording.listing(absent)} has no surface at that time.")
        if not groups:
            raise ActionError("there is nothing to draw. Create and place something first.")
        yaw = self._yaw(*subjects) if len(subjects) == 1 else 0.0
        camera = framing.camera_for(shot, self.snapshot, [*groups.values()], yaw)
        what = wording.listing([*map(names.label, subjects)]) or "the scene"
        angle = {"eye": "eye level", "overhead": "overhead"}.get(shot.angle, f"{shot.angle} angle")
        size, side = (term.replace("_", " ") for term in (shot.size, shot.side))
        return camera, f"{size} on {what}, {angle}, from the {side}, {shot.lens:g} mm"

    def _yaw(self, name: str) -> float:
        """As staged, and then as its animation has turned it."""
        if name not in self._editor.objects:
            return 0.0
        start, now = (self.nodes[name].pose.at(it)[:3, :3] for it in (0.0, self.snapshot.time))
        front = views.in_stage_axes(self.scene, heading(self._editor.solid(name).rotation[2]))
        return yaw_of(self._z_up(front @ np.linalg.pinv(start) @ now))

    def _z_up(self, vector: Floats) -> Floats:
        return vector @ self._editor.to_agent[:3, :3]

    def why_unseen(self, name: str, node: Node, camera: Camera, hide: list[Part]) -> str:
        covers = [*sight(self.snapshot, camera, self.parts(node), samples=4000).hidden_by]
        owners = {part: each for each, it in self.nodes.items() for part in self.parts(it)}
        ahead = [*dict.fromkeys(owners.get(part, part.path) for part in covers if part not in hide)]
        why = f"is behind {wording.listing(ahead)}" if ahead else "is not in frame"
        return (
            f"{name} {why}. Take another side, angle, size or lens, or `hide` what is in the way."
        )
