"""Whether a text can be read off a subject."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from PIL import Image
from pydantic import AfterValidator, Field, StrictInt

from sceneproof.basics import wording
from sceneproof.basics.statuses import NextAction, Status
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement, Settled, errored, failed, undecided
from sceneproof.checks.parameters import Text
from sceneproof.checks.view import reading
from sceneproof.checks.view.base import ViewCheck, ViewedSubject, ViewParameter
from sceneproof.checks.view.reading import TextLine, TextMatch, Way
from sceneproof.checks.view.visible import names_of, obstruction
from sceneproof.geometry.arrays import Floats
from sceneproof.scene.selection import Subject

if TYPE_CHECKING:
    from sceneproof.render.renderer import Frame
    from sceneproof.render.silhouettes import Sight

_CLEAR = 0.9
"""The reader's confidence. It is nearly 1 for clear text, and guesses at 0.8."""
_SEARCH_SIDES = (640, 200)
"""The finder misses letters that are very large or very small, so it tries several sizes."""
_MARGIN = 12
_FEW_PIXELS = 24
_FIX_MIRROR = "Flip its UVs, or if that is the back of a sheet, give that side its own face"
_WRONG_WAYS: dict[Way, tuple[str, str, str]] = {
    reading.MIRRORED: ("mirrored", "mirrored", _FIX_MIRROR),
    reading.UPSIDE_DOWN: ("upside-down", "upside down", "Turn it or its UVs by 180°"),
    reading.FLIPPED: ("mirrored", "mirrored top to bottom", "Flip the v of its UVs"),
    **dict.fromkeys(
        reading.SIDEWAYS_MIRRORED, ("mirrored", "mirrored and on its side", _FIX_MIRROR)
    ),
}


def _has_letters(text: str) -> str:
    if not any(letter.isalnum() for letter in text):
        raise ValueError("must hold a letter or a digit")
    return text


class Legible(ViewCheck):
    """The text can be read off a render of each subject, neither mirrored nor upside down.

    It reads the render with offline OCR, and needs the `ocr` extra. The text must appear as whole
    words: `SAFE` is not found in `UNSAFE`, nor `5` in `1.5`. It may run up or down the picture. A
    PASS does not show that a person can read it at that distance.

    It FAILs if the text is hidden, absent, different, mirrored, upside down or on another part. It
    is UNKNOWN if the reader's confidence is under 0.9, the reading differs only in look-alikes (`O`
    and `0`), the reader does not know a letter, the label lies in another part's plane, or
    something that the renderer cannot draw may have changed the result. Views work as for
    `visible`.

    Over an interval it can PASS while the subject keeps its place in the picture, its look is not
    animated, and nothing that moves comes before it.
    """

    kind, most_samples = "legible", 12
    example = "select: /World/Label, view: {from: front}, text: PUMP 12"

    view: ViewParameter
    """`{of: selection, from: direction or camera}`. Without `of`, each subject is framed."""
    text: Annotated[Text, AfterValidator(_has_letters)]
    """Whole words of what it says. Case, spaces and line breaks do not count."""
    pixels: Annotated[StrictInt, Field(ge=64, le=4096)] = 1280
    """The longer side of the whole picture."""

    def sentence(self) -> str:
        return f'"{self.text}" can be read on {self.select} {self.view.phrase}'

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        try:
            reading.engine()
        except ImportError as error:
            message = wording.without_extra("read", "ocr", error)
            raise Settled(errored(self.select, "missing-extra", message)) from None
        if unknown := reading.unknown_letters(self.text):
            letters = wording.listing([f'"{letter}"' for letter in unknown])
            message = f"cannot be read here: the text reader does not know {letters}. Use an `ask`"
            raise Settled(undecided(self.select, "unknown-letters", message))
        return super().measure_all(subjects, job)

    def measure_view(self, viewed: ViewedSubject) -> Measurement:
        from sceneproof.render.renderer import render
        from sceneproof.render.silhouettes import sight

        snapshot, parts = viewed.snapshot, viewed.subject.parts
        camera = viewed.camera(self.view, self.pixels)
        found = sight(snapshot, camera, parts, samples=10_000)
        if not found.seen:
            code, why = obstruction(found, camera, self.view)
            message = f"cannot be seen {self.view.phrase}{viewed.subject.when}: {why}"
            return _qualified(failed(viewed.subject.path, code, message), found, viewed)
        corners = snapshot.corners[snapshot.mask(parts)]
        pixels = camera.project(corners.reshape(-1, 3))[:, :2]
        low, high = np.zeros(2), np.array(camera.size)
        if np.isfinite(pixels).all():
            box = (pixels.min(axis=0) - _MARGIN, pixels.max(axis=0) + _MARGIN)
            low, high = np.clip(box, 0, camera.size)
        origin, size = low.astype(int).tolist(), np.ceil(high - low).astype(int).tolist()
        frame = render(snapshot, camera.cropped(*origin, *size), ground=False)
        result = self._read(frame, viewed)
        if result.code == "illegible" and found.seen < 0.98:
            why = obstruction(found, camera, self.view)[1]
            result = replace(result, message=f"{result.message}; {why}")
        return _qualified(replace(result, place=corners.mean(axis=(0, 1))), found, viewed)

    def _read(self, frame: Frame, viewed: ViewedSubject) -> Measurement:
        name, where = viewed.subject.path, f"{self.view.phrase}{viewed.subject.when}"
        picture, letters = frame.image, len(self.text.replace(" ", ""))
        upright: list[list[TextLine]] = []
        doubt = None
        for side in dict.fromkeys((*_SEARCH_SIDES, max(*picture.size, _SEARCH_SIDES[0]))):
            boxes = reading.find_lines(picture, side)
            upright.append(reading.read(picture, boxes, reading.UPRIGHT, letters))
            if not (best := self._best_way(picture, boxes, upright[-1])):
                continue
            way, found = best
            if found.score < _CLEAR:
                doubt = doubt or f'only just reads "{self.text}" {where}; make it larger or clearer'
            elif way in _WRONG_WAYS:
                code, how, fix = _WRONG_WAYS[way]
                return failed(name, code, f'shows "{self.text}" {how} {where}. {fix}')
            elif carrier := self._other_carrier(frame, viewed, way, found):
                message = (
                    f'does not itself show "{self.text}" {where}: the text is on {carrier}. '
                    "If that belongs to it, select a prim that holds both"
                )
                return failed(name, "text-elsewhere", message)
            else:
                if way != reading.UPRIGHT:
                    viewed.job.note(f"The text of {name} runs up or down the picture.")
                return Measurement(True)
        lines = max(upright, key=lambda each: sum(len(e.text) * e.score**4 for e in each))
        said = " ".join(line.text for line in lines if line.score > 0.5)
        said = said if len(said) <= 80 else f"{said[:80]}…"
        if not doubt and reading.match(self.text, lines, loosely=True):
            doubt = f'reads "{said}" {where}, which differs from "{self.text}" only in look-alikes'
        if doubt:
            return undecided(name, "unclear", doubt, action=NextAction.REVIEW_FINDING)
        if said:
            return failed(name, "illegible", f'reads "{said}" {where}, not "{self.text}"')
        rows, columns = np.nonzero(frame.pixels_of(viewed.subject.parts))
        width, height = (int(np.ptp(each)) + 1 if len(each) else 0 for each in (columns, rows))
        fix = "Make the text larger or clearer, and check that it faces that way"
        if min(width, height) < _FEW_PIXELS:
            fix = f"It covers only {width} × {height} pixels; bring it nearer or raise `pixels`"
        return failed(name, "illegible", f"shows no text that can be read {where}. {fix}")

    def _best_way(
        self, picture: Image.Image, boxes: list[Floats], upright: list[TextLine]
    ) -> tuple[Way, TextMatch] | None:
        """The reader often makes out mirrored or inverted words, though with less confidence."""
        letters, best = len(self.text.replace(" ", "")), None
        if found := reading.match(self.text, upright):
            best, boxes = (reading.UPRIGHT, found), [line.corners for line in found.lines]
        # On its side, a lone letter is often another: N is Z.
        for way in (*(reading.SIDEWAYS if letters > 2 else ()), *_WRONG_WAYS):
            if best and best[1].score > 0.99:
                break
            found = reading.match(self.text, reading.read(picture, boxes, way, letters))
            # Symmetric words read as well either way, and that is no fault.
            if found and (not best or 1 - best[1].score > 3 * (1 - found.score) + 0.01):
                best = way, found
        return best

    def _other_carrier(
        self, frame: Frame, viewed: ViewedSubject, way: Way, found: TextMatch
    ) -> str:
        """What the text is on, if it is gone once all but the subject is painted over."""
        boxes = [line.corners for line in found.lines]
        low = np.maximum(np.vstack(boxes).min(axis=0), 0).astype(int)
        high = np.ceil(np.vstack(boxes).max(axis=0)).astype(int)
        region = np.s_[low[1] : high[1], low[0] : high[0]]
        foreign = ~frame.pixels_of(viewed.subject.parts)[region]
        others = frame.solid_ids[region][foreign]
        if not (others >= 0).any():
            return ""
        color = frame.color.copy()
        color[region][foreign] = np.median(color[region][foreign], axis=0)
        lines = reading.read(Image.fromarray(color), boxes, way, 0)
        if reading.match(self.text, lines, loosely=True):
            return ""
        common = Counter(others[others >= 0].tolist()).most_common(2)
        return wording.listing([frame.snapshot.parts[number].name for number, _ in common], 2, "or")


def _qualified(result: Measurement, found: Sight, viewed: ViewedSubject) -> Measurement:
    """A verdict holds only as far as the picture is what another renderer would draw."""
    from sceneproof.render.kernels.surfaces import OPACITY

    snapshot, why = viewed.snapshot, ""
    bindings = [snapshot.bindings_of(part) for part in viewed.subject.parts]
    # Gloss hides no text.
    fallbacks = [it for each in bindings for it in each.fallbacks if it.channel <= OPACITY]
    if result.status is Status.FAIL:
        if doubts := [each for each in fallbacks if not each.certain]:
            why = f"it has {doubts[0].what}"
        elif found.perhaps_through:
            why = f"the opacity of {names_of(found.perhaps_through)} cannot be read here"
        elif fallbacks:
            return replace(result, message=f"{result.message} (it has {fallbacks[0].what})")
    elif result.holds:
        if sum(found.coincident.values()) > 0.5:
            message = (
                f"can be read, but lies in one plane with {names_of(found.coincident)}, and a "
                "renderer may draw either; move it forward by 1 mm"
            )
            return result.doubted("coincident", message, action=NextAction.REPAIR_SCENE)
        if found.perhaps_behind:
            why = f"{names_of(found.perhaps_behind)} may be in the way, and is not drawn"
        elif misplaced := [each for each in fallbacks if each.misplaces]:
            why = f"it has {misplaced[0].what}"
    if not why:
        return result
    outcome = "can be read" if result.holds else "cannot be read"
    message = f"{outcome} in the built-in render, but {why}; judge it in another renderer"
    return result.doubted("not-as-authored", message, action=NextAction.REVIEW_FINDING)
