"""One shot: its staging is saved as USD, and the panel is drawn from what was saved."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image
from pxr import Sdf

from sceneproof.basics import wording
from sceneproof.basics.files import write_whole
from sceneproof.builder import names
from sceneproof.builder.library import Library
from sceneproof.builder.names import ActionError
from sceneproof.builder.observe.viewpoints import cut_away, screens_of
from sceneproof.builder.space.solids import heading, yaw_of
from sceneproof.builder.stage import prim_paths, write_scene
from sceneproof.builder.state import ROOM, State
from sceneproof.geometry.arrays import Floats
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

_TIME_SLACK = 5e-4


@dataclass(frozen=True)
class Drawn:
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


def draw(shot: Shot, time: float, state: State, library: Library, folder: Path) -> Drawn:
    """Raises `ActionError` rather than spend a turn on a panel that misses its subject."""
    write_scene(state, library, folder / takes.SCENE)
    set_ = _Set(state, library, Renderer(takes.open_scene(folder / takes.SCENE)), time)
    subjects = set_.chosen(shot.subject or ())
    camera, words = set_.camera(shot, subjects)
    hidden = set_.chosen([*(shot.hide or ()), *set_.walls_before(camera, shot, subjects)])
    if instances := [name for name, node in hidden.items() if "[" in node.path]:
        raise ActionError(f"{instances[0]} is one of a PointInstancer's, and cannot be hidden.")
    hide = [part for node in hidden.values() for part in set_.parts(node)]
    frame = render(set_.snapshot, camera, hide=hide)
    for name, node in subjects.items():
        if not frame.pixels_of(set_.parts(node)).any():
            raise ActionError(set_.why_unseen(name, node, camera, hide))
    cast = set_.cast
    take = takes.Take(staging=state, figures=continuity.figures_in(frame, cast))
    shown = continuity.in_frame(take.figures)
    labelled = {names.label(name): set_.parts(cast[name]) for name in shown}
    drawn = Drawn(take, words, frame, labelled, set_.snapshot.notes)
    paths = [node.path for node in hidden.values()]
    write_whole(
        folder / takes.SHOT, shot_layer(shot.name, set_.scene, camera, time, paths).encode()
    )
    write_whole(folder / takes.PANEL, png(frame.image))
    write_whole(folder / takes.LABELLED, png(drawn.with_labels()))
    write_whole(folder / takes.FACTS, take.model_dump_json().encode())
    return drawn


def png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


class _Set:
    """The saved scene at the shot's time, by the builder's names."""

    def __init__(self, state: State, library: Library, renderer: Renderer, time: float) -> None:
        self.state, self.scene, self._library = state, renderer.scene, library
        duration = self.scene.clock.duration
        if time > duration + _TIME_SLACK:
            plays = f"plays from 0 s to {wording.seconds(duration)}" if duration else "is still"
            raise ActionError(f"`time` is {wording.seconds(time)}, but the scene {plays}.")
        self.snapshot: RenderScene = renderer.at(time)
        nodes = {**self.scene.layout.nodes}
        nodes |= {it.path: it for node in nodes.values() for it in node.instances or ()}
        paths = {name: it.prim or f"/World/{ROOM}/{name}" for name, it in state.fixed.items()}
        paths |= prim_paths(state, library)
        self.nodes = {name: nodes[path] for name, path in paths.items() if path in nodes}
        objects = {name for name, item in state.items.items() if not item.backdrop}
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
                for name in names.matching([each], [*self.state.items, *self.state.fixed]):
                    if name not in self.nodes:
                        raise ActionError(f"{name} is unplaced, so no panel shows it. Place it.")
                    found[name] = self.nodes[name]
        return found

    def walls_before(self, camera: Camera, shot: Shot, subjects: dict[str, Node]) -> list[str]:
        """Names and paths. A delivery's own camera sees the delivery whole."""
        cut = cut_away(self.state, self._z_up(camera.position))
        walls = [name for name in cut if name in self.state.walls and name not in subjects]
        for name, screens in screens_of(self.state).items():
            if not shot.camera and name not in subjects and (node := self.nodes.get(name)):
                meshes = self._library.asset(self.state.present[name].asset).meshes
                inner = [
                    meshes[it.mesh].name for n, it in enumerate(screens) if f"{name}/{n}" in cut
                ]
                paths = (
                    str(Sdf.Path(each).MakeAbsolutePath(node.prim.GetPath())) for each in inner
                )
                walls += [path for path in paths if path in self.scene.layout.nodes]
        return walls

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
        if (item := self.state.items.get(name)) is None:
            return 0.0
        start, now = (self.nodes[name].pose.at(it)[:3, :3] for it in (0.0, self.snapshot.time))
        front = views.in_stage_axes(self.scene, heading(item.rotation[2]))
        return yaw_of(self._z_up(front @ np.linalg.pinv(start) @ now))

    def _z_up(self, vector: Floats) -> Floats:
        return vector if self.scene.up == 2 else vector[[0, 2, 1]] * (1, -1, 1)

    def why_unseen(self, name: str, node: Node, camera: Camera, hide: list[Part]) -> str:
        covers = [*sight(self.snapshot, camera, self.parts(node), samples=4000).hidden_by]
        owners = {part: each for each, it in self.nodes.items() for part in self.parts(it)}
        ahead = [*dict.fromkeys(owners.get(part, part.path) for part in covers if part not in hide)]
        why = f"is behind {wording.listing(ahead)}" if ahead else "is not in frame"
        return (
            f"{name} {why}. Take another side, angle, size or lens, or `hide` what is in the way."
        )
