"""A finding's picture: at its moment, from where it can be seen, with its measurement on it."""

from dataclasses import replace

import numpy as np
from PIL import Image, ImageOps

from sceneproof.basics import wording
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import box_gaps, box_of, corners
from sceneproof.render.camera import Camera
from sceneproof.render.overlays import Canvas
from sceneproof.render.renderer import Frame, Quality, Renderer, RenderScene, render
from sceneproof.render.views import viewpoint
from sceneproof.report import text
from sceneproof.report.drawing.locating import (
    MEASURE,
    SIZE,
    SUBJECT,
    LocatedFinding,
    Mark,
    SurfaceIndex,
)
from sceneproof.report.exhibits import FindingImage, encoded
from sceneproof.scene.layout import Part

_MOST_PARTS = 3000
"""Of a larger scene, a picture shows only so many parts, the nearest to the finding."""
_TEXT_SIZE = 21
"""Pixels. The page shows the picture smaller than it is."""
_INSET = (320, 240)
_LEGIBLE_LENGTH = 22
"""A length of fewer pixels gets a close-up."""
_MOST_ZOOM = 40
_BLANK = 0.9
"""A close-up shows nothing if one part fills this share of it."""


def draw_picture(
    located: LocatedFinding, surfaces: SurfaceIndex, renderer: Renderer
) -> FindingImage:
    image, notes = draw_image(located, surfaces, renderer)
    return encoded(image, tuple(notes))


def draw_image(
    located: LocatedFinding, surfaces: SurfaceIndex, renderer: Renderer, quality: Quality = "normal"
) -> tuple[Image.Image, list[str]]:
    """Also sets the finding's `camera` and `ghost` to those of the picture."""
    notes: list[str] = []
    snapshot = renderer.of(_parts_shown(located, surfaces, notes), located.time)
    _aim(located, snapshot)
    frame = render(snapshot, located.camera, ghost=located.ghost, quality=quality)
    canvas = _highlighted(located, frame, frame)
    close_up = _close_up(located, snapshot, canvas, notes)
    if surfaces.scene.clock.duration:
        canvas.caption(wording.seconds(located.time))
    if located.caption:
        canvas.caption(text.visible(located.caption)[:80])
    canvas.axes()
    for mark in located.marks:
        _draw_mark(canvas, mark)
    for highlight in located.highlights:
        canvas.labels({highlight.label: highlight.parts}, highlight.color)
    image = canvas.image
    if close_up:
        image.paste(*close_up)
    if located.ghost:
        names = list(dict.fromkeys(part.name for part in located.ghost))
        notes.append(f"Drawn see-through: {wording.listing(names, 2)}.")
    notes += [
        f"{each.name} is invisible in the scene, and drawn all the same."
        for each in located.highlights
        if each.invisible
    ]
    return image, notes


def _parts_shown(located: LocatedFinding, surfaces: SurfaceIndex, notes: list[str]) -> list[Part]:
    own = set(located.parts)
    parts = [part for part in surfaces.parts if part in own or part.shown.at(located.time)]
    if len(parts) <= _MOST_PARTS:
        return parts
    notes.append(f"Only the nearest {_MOST_PARTS:,} of {len(parts):,} gprims are drawn.")
    gaps = box_gaps(surfaces.boxes(parts, located.time), box_of(located.frame.mean(axis=0)[None]))
    few = {part for each in located.highlights for part in each.parts[: _MOST_PARTS // 10]}
    gaps[[part in few for part in parts]] = -1
    return [parts[index] for index in np.sort(np.argsort(gaps, kind="stable")[:_MOST_PARTS])]


def _aim(located: LocatedFinding, snapshot: RenderScene) -> None:
    subject = [p for each in located.highlights if each.color == SUBJECT for p in each.parts]
    others = [p for each in located.highlights if each.color != SUBJECT for p in each.parts]
    lines = [mark.points for mark in located.lines]
    # The viewpoint looks across the line from the first place to the last.
    places = np.vstack([lines[0][:1], *lines[1:], lines[0][-1:]]) if lines else np.empty((0, 3))
    reach = None
    if located.close:
        places = places if lines else located.frame.mean(axis=0)[None]
        reach = float((located.frame[1] - box_of(places)[1]).max())
    found = viewpoint(snapshot, subject, others, places, SIZE, reach)
    camera = found.camera
    for mark in located.marks:
        if mark.kind == "box" and not located.close:
            camera = _pulled_back(camera, corners(mark.points))
    kept = set(subject)
    located.camera, located.ghost = camera, [part for part in found.ghost if part not in kept]


def _pulled_back(camera: Camera, points: Floats) -> Camera:
    """Moved back until it sees the points too."""
    local = camera.local(points)
    slopes = 0.94 * np.array([camera.window[1], camera.window[3]])
    back = float((np.abs(local[:, :2]) / slopes - local[:, 2:]).max())
    return replace(camera, position=camera.position - max(back, 0.0) * camera.axes[2])


def _highlighted(located: LocatedFinding, frame: Frame, whole: Frame) -> Canvas:
    """The tints are chosen for the `whole` picture, so that its close-up has the same."""
    canvas = Canvas(frame, _TEXT_SIZE)
    for highlight in reversed(located.highlights):
        # A tint over a whole floor would overwhelm the picture.
        wide = whole.pixels_of(highlight.parts).mean() > 0.3
        canvas.highlight(highlight.parts, highlight.color, 0.2 if wide else 0.75)
    return canvas


def _draw_mark(canvas: Canvas, mark: Mark) -> None:
    if mark.kind == "point":
        canvas.marker(mark.points[0], mark.label, mark.color)
    elif mark.kind == "segment":
        canvas.segment(mark.points[0], mark.points[1], mark.label, mark.color)
    elif mark.kind == "box":
        canvas.box(mark.points, mark.label, mark.color)
    else:
        canvas.arrow(mark.points[0], mark.points[1], mark.label, mark.color)


def _close_up(
    located: LocatedFinding, snapshot: RenderScene, canvas: Canvas, notes: list[str]
) -> tuple[Image.Image, tuple[int, int]] | None:
    """An inset that magnifies a length too short to see, and where to paste it."""
    camera, lengths = located.camera, located.lines
    ends = (camera.project(mark.points)[:, :2] for mark in lengths)
    longest = max((float(np.linalg.norm(each[-1] - each[0])) for each in ends), default=0.0)
    if not 0 < longest < _LEGIBLE_LENGTH:
        return None
    zoom, size = min(3 * _LEGIBLE_LENGTH / longest, _MOST_ZOOM), np.array(_INSET)
    centre = camera.project(lengths[0].points.mean(axis=0))[:2]
    frame = render(snapshot, _zoomed(camera, centre, zoom), ghost=located.ghost)
    if located.highlights and (cover := _part_filling(frame)):
        # The length lies on or in one part, as a pin does in its housing. Show more around it.
        zoom = max(zoom / 3, 2.0)
        ghosted = [] if cover in located.highlights[0].parts else [cover]
        frame = render(snapshot, _zoomed(camera, centre, zoom), ghost=[*located.ghost, *ghosted])
        notes += [f"See-through in the close-up: {part.name}." for part in ghosted]
    inset = _highlighted(located, frame, canvas.frame)
    inset.caption(f"{zoom:.0f}x", (1, 1))
    for mark in lengths:
        _draw_mark(inset, mark)
    busy = canvas.frame.pixels_of(located.highlights[0].parts if located.highlights else ())
    x, tops = SIZE[0] - _INSET[0] - 16, (SIZE[1] - _INSET[1] - 16, 60)

    def cost(y: int) -> float:
        covers = centre[0] > x - 30 and y - 30 < centre[1] < y + _INSET[1] + 30
        return float(covers) + float(busy[y : y + _INSET[1], x:].mean())

    corner = np.array([x, min(tops, key=cost)])
    canvas.pen.lines([[centre, np.clip(centre, corner, corner + size)]], MEASURE, 1.2)
    canvas.pen.reserve([corner, corner + size + 4], margin=6)
    return ImageOps.expand(inset.image, 2, MEASURE), (x, int(corner[1]))


def _zoomed(camera: Camera, centre: Floats, zoom: float) -> Camera:
    larger = replace(camera, size=(round(SIZE[0] * zoom), round(SIZE[1] * zoom)))
    left, top = np.rint(centre * zoom - np.array(_INSET) / 2).astype(int).tolist()
    return larger.cropped(left, top, *_INSET)


def _part_filling(frame: Frame) -> Part | None:
    numbers, counts = np.unique(frame.ids, return_counts=True)
    number = int(numbers[counts.argmax()])
    fills = number >= 0 and counts.max() > _BLANK * frame.ids.size
    return frame.snapshot.parts[number] if fills else None
