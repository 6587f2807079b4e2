"""What the checks of materials share: each gprim's faces, split by their material."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Annotated, Any

import numpy as np
from pxr import UsdGeom
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.checks.base import Check
from sceneproof.checks.context import Job
from sceneproof.checks.outcome import Measurement
from sceneproof.checks.parameters import Number
from sceneproof.checks.proof import left_limits, worst_sample
from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.motion.timeline import Span, grid, merge
from sceneproof.scene.files import images
from sceneproof.scene.files.images import Pixels, UnreadableImageError
from sceneproof.scene.files.locations import Location
from sceneproof.scene.layout import Part
from sceneproof.scene.reading.signals import Signal
from sceneproof.scene.selection import Subject
from sceneproof.scene.shading.base_color import BaseColor, Constant, Primvar, Texture, Unreadable
from sceneproof.scene.shading.effects import effects_of
from sceneproof.scene.shading.materials import Materials
from sceneproof.scene.shapes import PolygonMesh, Surface

_MOST_KEYS = 2000
_SEEN_INPUTS = ("diffuse", "base", "albedo", "texture_", "opacity", "alpha")
"""The inputs of a surface shader that decide its base colour, and whether that is seen."""


@dataclass(frozen=True, slots=True)
class MaterialRegion:
    """The faces of one gprim that have one material, at one time."""

    part: Part
    material: Any | None
    faces: Ints
    total: int
    """How many faces the whole gprim has."""
    time: float
    job: Job
    channel: str = ""
    """`metal` or `roughness`, where that is read in place of the base colour."""

    @property
    def materials(self) -> Materials:
        return self.job.context.materials(self.job.scene, self.time)

    @property
    def colors(self) -> list[BaseColor]:
        if not self.material:
            return []
        if self.channel:
            return self.materials.finishes(self.material, self.channel)
        return self.materials.base_colors(self.material)

    @property
    def path(self) -> str:
        return str(self.material.GetPath()) if self.material else ""


@dataclass(frozen=True, slots=True)
class Comparison:
    """How one region compares with the wanted material, colour or picture."""

    holds: bool | None
    code: str = ""
    fact: str = ""
    """It follows "has": "no material"."""
    fix: str = ""
    difference: float | None = None


ASK_INSTEAD = "Judge it in a render, with an `ask`"
Channel = Annotated[Number, Field(ge=0, le=1)]
Compared = list[tuple[MaterialRegion, Comparison]]
KnownTextures = dict[tuple[Texture, str], Comparison]
"""The textures that one row has compared, so that it reads each only once."""


class LookCheck(Check):
    """Judges every gprim of a subject, at every key of its look within the span."""

    reads = "gprims"

    @abstractmethod
    def compare_region(self, region: MaterialRegion, known: KnownTextures) -> Comparison: ...

    @abstractmethod
    def compare_plain(self, color: Constant | Primvar, region: MaterialRegion) -> Comparison: ...

    @abstractmethod
    def compare_pixels(self, stored: Pixels, texture: Texture, name: str) -> Comparison: ...

    def inputs_read(self) -> tuple[str, ...]:
        """Words in the names of the shader inputs whose keys matter."""
        return _SEEN_INPUTS

    def compare_subject(self, gprims: list[Compared]) -> Compared:
        """Faults that show only in all of a subject's gprims together."""
        return []

    def compare_gprim(self, regions: list[MaterialRegion], known: KnownTextures) -> Compared:
        """At least one comparison, given all the regions of one gprim."""
        return [(region, self.compare_region(region, known)) for region in regions]

    def compare_colors(self, region: MaterialRegion, known: KnownTextures) -> Comparison:
        """For the base colours that all the shaders of its material give."""
        moment = Span(region.time, region.time)
        clear = effects_of(region.job.scene).transparent([region.part], moment).get(region.part)
        if clear is not None and clear.take(region.faces, mode="clip").all():
            fact = f"the material {region.path}, which is fully transparent"
            return Comparison(False, "transparent", fact, "Give it some opacity")
        found = []
        for color in region.colors:
            if isinstance(color, Unreadable):
                found.append(unreadable(color, region))
            elif isinstance(color, Texture):
                # Materials that share a picture share its comparison, unless its tiles disagree.
                key = color, region.channel + (region.path if color.files.places[1:] else "")
                if key not in known:
                    known[key] = self._compare_texture(color, region)
                found.append(known[key])
            else:
                found.append(self.compare_plain(color, region))
        return _combined(found, region)

    def _compare_texture(self, texture: Texture, region: MaterialRegion) -> Comparison:
        tiles = [self._compare_file(place, texture, region.job) for place in texture.files.places]
        if not tiles:
            fact = f"a texture that is missing, {texture.files.authored}"
            return Comparison(False, "missing-texture", fact, "Deliver it")
        return _combined(tiles, region)

    def _compare_file(self, place: Location, texture: Texture, job: Job) -> Comparison:
        name = place.relative_to(job.scene.bundle.root)
        try:
            data = images.delivered(place, job.scene.roots)
            stored = images.pixels(data)
        except UnreadableImageError as error:
            fact = f"a texture, {name}, that cannot be read: {error}"
            fix = "Deliver it in the bundle as a PNG or a JPEG"
            return Comparison(None, "unreadable-image", fact, fix)
        return self.compare_pixels(stored, texture.for_image(images.is_srgb(data)), name)

    def measure_all(self, subjects: list[Subject], job: Job) -> Iterable[Measurement]:
        known: KnownTextures = {}
        prims = {part.path: part.prim for each in subjects for part in each.parts + each.unmeasured}
        job.context.materials(job.scene, job.span.start).prepare(prims.values())
        # The instances of a PointInstancer share their prototype's gprims, and so their look.
        compared: dict[str, Compared] = {}
        together: dict[tuple[str, ...], Compared] = {}
        sampled = set()
        for subject in subjects:
            parts = {part.path: part for part in subject.parts + subject.unmeasured}
            for path in parts.keys() - compared.keys():
                times, is_all = _times(parts[path], job, self.inputs_read())
                if not is_all:
                    sampled.add(path)
                moments = (_regions(parts[path], time, job) for time in times)
                compared[path] = [it for each in moments for it in self.compare_gprim(each, known)]
            gprims = [compared[path] for path in parts]
            if (key := tuple(parts)) not in together:
                together[key] = self.compare_subject(gprims)
            found = [_measurement(subject, *each) for each in chain(*gprims, together[key])]
            worst = worst_sample(found, subject.path, not sampled.isdisjoint(parts))
            faulty = sum(any(c.holds is False for _, c in compared[path]) for path in parts)
            if faulty > 1:
                more = wording.counted(faulty - 1, "more gprim")
                worst = replace(worst, message=f"{worst.message} (and on {more})")
            yield worst


def _combined(comparisons: list[Comparison], region: MaterialRegion) -> Comparison:
    """One comparison from those of a material's shaders, or of a texture's tiles."""
    worst = max(comparisons, key=lambda each: (not each.holds, each.difference or 0))
    if len({each.holds for each in comparisons}) == 1:
        return worst
    fact = f"{region.path}, whose shaders or tiles disagree: with one of them it has {worst.fact}"
    return Comparison(None, "mixed", fact, "Judge it in a render", worst.difference)


def _regions(part: Part, time: float, job: Job) -> list[MaterialRegion]:
    form = part.shape.cage.at(time) if isinstance(part.shape, Surface) else None
    total = form.faces.total if isinstance(form, PolygonMesh) else 1
    found = job.context.materials(job.scene, time).of(part.prim, total)
    if found[1:] and isinstance(form, PolygonMesh) and len(form.faces.counts) < total:
        holes = part.prim.GetAttribute("holeIndices").Get(job.scene.clock.code(time)) or []
        found = [(material, np.setdiff1d(faces, holes)) for material, faces in found]
    return [MaterialRegion(part, it, faces, total, time, job) for it, faces in found if len(faces)]


def _times(part: Part, job: Job, inputs: tuple[str, ...]) -> tuple[list[float], bool]:
    """The moments to judge, and whether they are all that matter.

    Between keys a colour runs straight, so it is furthest off at a key or just before one.
    The product of a colour and its weight bulges most halfway.
    """
    span = job.span
    if job.scene.clock.duration == 0:
        return [span.start], True
    keys = merge(_keys(part, job, inputs))
    job.saw_keys(keys)
    if span.is_moment or not len(keys):
        return [span.start], True
    cuts = grid(merge([keys, part.shown.keys]), span.start, span.end).tolist()
    times = [time for time in cuts if part.shown.at(time)] or [span.start]
    if len(times) > _MOST_KEYS:
        return times[:: len(times) // _MOST_KEYS + 1], False
    others = [*left_limits(cuts), *((start + end) / 2 for start, end in pairwise(cuts))]
    return times + [time for time in others if part.shown.at(time)], True


def _keys(part: Part, job: Job, inputs: tuple[str, ...]) -> Iterator[Floats]:
    subsets = UsdGeom.Subset.GetAllGeomSubsets(UsdGeom.Imageable(part.prim))
    attributes = [subset.GetIndicesAttr() for subset in subsets]
    for region in _regions(part, job.span.start, job):
        if region.material:
            attributes += region.materials.animated(region.material, inputs)
        primvars = [x.on(part.prim) for x in region.colors if isinstance(x, Primvar)]
        primvars += [
            x.mapping.primvar_on(part.prim) for x in region.colors if isinstance(x, Texture)
        ]
        for primvar in filter(None, primvars):
            attributes += filter(None, (primvar.GetAttr(), primvar.GetIndicesAttr()))
    yield from (Signal(attribute, job.scene.clock).keys for attribute in attributes)
    if isinstance(part.shape, Surface):
        yield part.shape.breaks


def _measurement(subject: Subject, region: MaterialRegion, comparison: Comparison) -> Measurement:
    job, places = region.job, []
    if len(region.faces) < region.total:
        places.append(f"{len(region.faces):,} of {region.total:,} faces")
    if region.part.path != subject.path:
        places.append(region.part.path)
    where = f"on {' of '.join(places)} " if places else ""
    when = "" if job.span.is_moment else job.when(region.time)
    return Measurement(
        comparison.holds,
        comparison.difference,
        f"{where}has {comparison.fact}{when}. {comparison.fix}" if comparison.fact else "",
        code=comparison.code,
        subject=subject.path,
        time=region.time,
    )


def unbound(region: MaterialRegion, fix: str) -> Comparison | None:
    """The fault of a region that has no material, or one that cannot shade it."""
    if region.material:
        if region.materials.is_shaded(region.material):
            return None
        fact = f"the material {region.path}, which has no working shader"
        return Comparison(False, "no-shader", fact, "Connect one to its surface output")
    binding = region.part.prim.GetRelationship("material:binding")
    if binding and (targets := binding.GetTargets()):
        return Comparison(False, "unbound", f"a dead binding to {targets[-1]}", fix)
    display = region.part.prim.GetAttribute("primvars:displayColor")
    only = ", only a display colour" if display and display.HasAuthoredValue() else ""
    return Comparison(False, "unbound", f"no material{only}", fix)


def unreadable(color: Unreadable, region: MaterialRegion) -> Comparison:
    fact = f"the material {region.path}, whose {color.reason}"
    return Comparison(None, "unreadable-shader", fact, ASK_INSTEAD)
