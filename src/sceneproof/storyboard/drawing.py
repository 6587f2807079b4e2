"""One shot: its staging is saved as USD, framed, and drawn from what was saved."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
from PIL import Image
from pxr import Gf, Sdf

from sceneproof.acceptance.opening import load_scene
from sceneproof.basics import wording
from sceneproof.basics.files import write_whole
from sceneproof.builder.edit import names
from sceneproof.builder.edit.editor import SceneEditor
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.overrides import is_point_instance
from sceneproof.builder.edit.publishing import write_scene
from sceneproof.builder.edit.setting import FILM, write_camera
from sceneproof.builder.edit.solids import heading, yaw_of
from sceneproof.builder.observe.inputs import nodes_by_path
from sceneproof.builder.session.observer import staging_of
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_of
from sceneproof.geometry.tolerances import TIME_SLACK
from sceneproof.render import views
from sceneproof.render.camera import Camera, Size, axes_along
from sceneproof.render.overlays import Canvas
from sceneproof.render.renderer import Frame, Renderer, RenderScene, render
from sceneproof.render.silhouettes import sight
from sceneproof.scene.authoring import Types, add_attribute, define_prim
from sceneproof.scene.layout import Node, Part
from sceneproof.scene.scene import Scene
from sceneproof.storyboard import continuity
from sceneproof.storyboard.board import FACTS, LABELLED, PANEL, SCENE, SHOT, Take
from sceneproof.storyboard.verbs import Angle, Shot, ShotSize, Side

SIZE: Size = (1280, 720)
_SIZES: dict[ShotSize, tuple[float, float, float]] = {
    "extreme_wide": (0.16, 1.0, 0.16),
    "wide": (0.45, 1.0, 0.45),
    "full": (0.84, 1.0, 0.7),
    "medium": (0.92, 0.5, 0.84),
    "close_up": (0.92, 0.26, 0.97),
    "extreme_close_up": (1.0, 0.14, 1.8),
}
"""The share of the frame that a figure fills, how much of its height that is, and the share that
any other thing fills."""
_RISES: dict[Angle, float] = {"eye": 6, "low": -18, "high": 35, "overhead": 89.9}
_LEAST_FIGURE, _SLENDER = 0.9, 1.3
_LOWEST = 0.03
"""The least height of the camera above the subject's foot, as a share of its distance."""
_NEAREST = 0.001
"""Metres from the camera to the middle of its subject."""
_CAMERA = "/Shot/Camera"


@dataclass(frozen=True)
class DrawnShot:
    take: Take
    framing: str
    frame: Frame
    labelled: dict[str, list[Part]]

    def with_labels(self, halved: bool = False) -> Image.Image:
        """Halved first, so that the names stay legible."""
        frame, half = self.frame, (slice(None, None, 2),) * 2
        if halved:
            ids, depth, solid = frame.ids[half], frame.depth[half], frame.solid_ids[half]
            camera = replace(frame.camera, size=(ids.shape[1], ids.shape[0]))
            pixels = np.array(frame.image.reduce(2))
            frame = Frame(frame.snapshot, camera, pixels, ids, depth, solid)
        canvas = Canvas(frame)
        canvas.labels(self.labelled)
        return canvas.image


def draw(shot: Shot, time: float, editor: SceneEditor, folder: Path) -> DrawnShot:
    """Raises `ActionError` rather than spend a turn on a panel that misses its subject."""
    write_scene(editor, folder / SCENE)
    staged = _ShotScene(editor, load_scene(folder / SCENE, None), time)
    subjects = staged.chosen(shot.subject or ())
    camera, words = staged.camera(shot, subjects)
    hidden = staged.chosen([*(shot.hide or ()), *staged.walls_before(camera, shot, subjects)])
    if instances := [name for name, node in hidden.items() if is_point_instance(node.path)]:
        raise ActionError(f"{instances[0]} is one of a PointInstancer's, and cannot be hidden.")
    hide = [part for node in hidden.values() for part in staged.parts(node)]
    frame = render(staged.snapshot, camera, hide=hide)
    for name, node in subjects.items():
        if not frame.pixels_of(staged.parts(node)).any():
            raise ActionError(staged.why_unseen(name, node, camera, hide))
    take = Take(staging=editor.save(), figures=continuity.figures_in(frame, staged.cast))
    shown = continuity.in_frame(take.figures)
    labelled = {names.label(name): staged.parts(staged.cast[name]) for name in shown}
    drawn = DrawnShot(take, words, frame, labelled)
    write_whole(folder / SHOT, _shot_layer(shot.name, frame, hidden.values()).encode())
    write_whole(folder / PANEL, png(frame.image))
    write_whole(folder / LABELLED, png(drawn.with_labels()))
    write_whole(folder / FACTS, take.model_dump_json().encode())
    return drawn


def _shot_layer(name: str, frame: Frame, hidden: Iterable[Node]) -> str:
    """A USD layer over the staging, with one camera and one moment."""
    scene, layer = frame.snapshot.scene, Sdf.Layer.CreateAnonymous(".usda")
    layer.subLayerPaths = [f"./{SCENE}"]
    layer.startTimeCode = layer.endTimeCode = scene.clock.code(frame.snapshot.time)
    layer.timeCodesPerSecond = scene.clock.rate
    layer.pseudoRoot.SetInfo("upAxis", "XYZ"[scene.up])
    layer.pseudoRoot.SetInfo("metersPerUnit", scene.meters_per_unit)
    if default := scene.stage.GetRootLayer().defaultPrim:
        layer.defaultPrim = default
    define_prim(layer.pseudoRoot, "Shot", "Scope").SetInfo("displayName", name)
    write_camera(layer, _CAMERA, frame.camera, scene.meters_per_unit)
    scope = define_prim(layer.pseudoRoot, "Render", "Scope")
    settings = define_prim(scope, "Shot", "RenderSettings")
    Sdf.RelationshipSpec(settings, "camera", False).targetPathList.explicitItems = [_CAMERA]
    add_attribute(settings, "resolution", Types.Int2, Gf.Vec2i(*frame.camera.size), uniform=True)
    layer.pseudoRoot.SetInfo("renderSettingsPrimPath", str(settings.path))
    for path in sorted({node.path for node in hidden}):
        # USD ignores opinions inside an instance.
        for above in Sdf.Path(path).GetPrefixes()[:-1]:
            if scene.stage.GetPrimAtPath(above).IsInstance():
                Sdf.CreatePrimInLayer(layer, above).instanceable = False
        add_attribute(Sdf.CreatePrimInLayer(layer, path), "visibility", Types.Token, "invisible")
    return str(layer.ExportToString())


def png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


class _ShotScene:
    """The saved scene at the shot's time, by the builder's names."""

    def __init__(self, editor: SceneEditor, scene: Scene, time: float) -> None:
        self._editor, self.scene = editor, scene
        duration = self.scene.clock.duration
        if time > duration + TIME_SLACK:
            plays = f"plays from 0 s to {wording.seconds(duration)}" if duration else "is still"
            raise ActionError(f"`time` is {wording.seconds(time)}, but the scene {plays}.")
        self.snapshot = Renderer(scene).at(time)
        self.parts = partial(continuity.drawn_parts, self.snapshot)
        nodes = nodes_by_path(self.scene)
        self.nodes = {name: nodes[entry.path] for name, entry in editor.present.items()}
        cast = (name for name, it in editor.objects.items() if it.placed and not it.backdrop)
        self.cast = {name: self.nodes[name] for name in cast}

    def chosen(self, written: Sequence[str]) -> dict[str, Node]:
        found, nodes = {}, self.scene.layout.nodes
        for each in written:
            if each in nodes:
                found[each] = nodes[each]
            elif each.startswith("/"):
                near = wording.closest(each[:200], nodes)
                hint = f' Did you mean "{near[0]}"?' if near else ""
                raise ActionError(f"the scene has no prim {names.quoted(each)}.{hint}")
            else:
                for name in names.matching([each], self._editor.objects | self._editor.fixed):
                    if name not in self.nodes:
                        raise ActionError(f"{name} is unplaced, so no panel shows it. Place it.")
                    found[name] = self.nodes[name]
        return found

    def walls_before(self, camera: Camera, shot: Shot, subjects: dict[str, Node]) -> list[str]:
        """The paths of what to cut away. A delivery's own camera sees the delivery whole."""
        cut = staging_of(self._editor).cut_away(camera.position @ self._editor.to_agent[:3, :3])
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
            camera = views.authored(self.scene, path, self.snapshot.time, SIZE)
            return camera, f"through {path}"
        framed = subjects or self.cast or self.nodes
        groups = {name: parts for name, node in framed.items() if (parts := self.parts(node))}
        if absent := [name for name in subjects if name not in groups]:
            raise ActionError(f"{wording.listing(absent)} has no surface at that time.")
        if not groups:
            raise ActionError("there is nothing to draw. Create and place something first.")
        yaw = self._yaw(*subjects) if len(subjects) == 1 else 0.0
        camera = _camera_for(shot, self.snapshot, [*groups.values()], yaw)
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
        return yaw_of(front @ np.linalg.pinv(start) @ now @ self._editor.to_agent[:3, :3])

    def why_unseen(self, name: str, node: Node, camera: Camera, hide: list[Part]) -> str:
        covers = [*sight(self.snapshot, camera, self.parts(node), samples=4000).hidden_by]
        owners = {part: each for each, it in self.nodes.items() for part in self.parts(it)}
        ahead = [*dict.fromkeys(owners.get(part, part.path) for part in covers if part not in hide)]
        why = f"is behind {wording.listing(ahead)}" if ahead else "is not in frame"
        return (
            f"{name} {why}. Take another side, angle, size or lens, or `hide` what is in the way."
        )


def _camera_for(
    shot: Shot, snapshot: RenderScene, subjects: Sequence[list[Part]], yaw: float
) -> Camera:
    """`yaw` is where the subjects' front points."""
    up, outlines = snapshot.scene.up, [views.outline(snapshot, parts) for parts in subjects]
    fill, share, other_fill = _SIZES[shot.size]
    figures = [points for points in outlines if _is_figure(points, up)] if shot.subject else []
    foot = min(float(points[:, up].min()) for points in outlines)
    if figures:
        outlines = [_upper(it, up, share) if _is_figure(it, up) else it for it in outlines]
    elif shot.subject or shot.size != "full":
        fill = other_fill
    points = np.vstack(outlines)
    bearing = heading(yaw + 45 * get_args(Side).index(shot.side))
    outwards, upwards = views.in_stage_axes(snapshot.scene, bearing), np.eye(3)[up]
    slopes = FILM / 2 / shot.lens * np.array([1, SIZE[1] / SIZE[0]])
    # From above a figure is small, and a camera that came in until it filled the frame is too near.
    least = _stand(points, axes_along(-outwards, upwards), slopes * fill)[1] if figures else 0.0
    # A low angle is flattened until the camera is above the ground.
    for rise in np.radians(np.arange(_RISES[shot.angle], 90, 2)):
        axes = axes_along(-np.cos(rise) * outwards - np.sin(rise) * upwards, upwards)
        position, distance = _stand(points, axes, slopes * fill)
        position -= max(least - distance, 0) * axes[2]
        if position[up] >= foot + _LOWEST * distance:
            break
    x, y = slopes.tolist()
    return Camera(position, axes, (-x, x, -y, y), SIZE)


def _is_figure(points: Floats, up: int) -> bool:
    size = np.ptp(points, axis=0)
    return bool(size[up] >= max(_LEAST_FIGURE, _SLENDER * np.delete(size, up).max()))


def _upper(points: Floats, up: int, share: float) -> Floats:
    """What is above the cut, and the cut beneath it."""
    cut = points[:, up].max() - share * np.ptp(points[:, up])
    above = points[points[:, up] >= cut]
    return np.vstack((above, np.where(np.arange(3) == up, cut, above)))


def _stand(points: Floats, axes: Floats, slopes: Floats) -> tuple[Floats, float]:
    """The nearest place from which the points are centred within those slopes, and its distance."""
    centre = box_of(points).mean(axis=0)
    local = (points - centre) @ axes.T
    allowed = local[:, 2:] * slopes
    upper, lower = (local[:, :2] - allowed).max(axis=0), (local[:, :2] + allowed).min(axis=0)
    clear = 0.1 * float(np.ptp(local, axis=0).max()) - local[:, 2].min()
    back = float(max(((upper - lower) / (2 * slopes)).max(), clear, _NEAREST))
    middle, depths = (upper + lower) / 2, local[:, 2:] + back
    for _ in range(3):
        seen = (local[:, :2] - middle) / depths
        nearest = np.minimum(depths[seen.argmin(axis=0), 0], depths[seen.argmax(axis=0), 0])
        middle = middle + (seen.min(axis=0) + seen.max(axis=0)) / 2 * nearest
    return centre + np.append(middle, -back) @ axes, back
