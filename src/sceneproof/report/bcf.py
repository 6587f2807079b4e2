"""A result's findings as BCF 2.1, which building tools open as a list of topics."""

import io
import math
import re
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sceneproof.acceptance.result import Finding, Requirement, Result
from sceneproof.basics.progress import Progress, silent
from sceneproof.render.renderer import Renderer
from sceneproof.report import text
from sceneproof.report.ci import xml_text
from sceneproof.report.drawing.locating import LocatedFinding, SurfaceIndex, locate
from sceneproof.report.drawing.pictures import draw_image
from sceneproof.scene.diagnostics import cause
from sceneproof.scene.expressions import lineage
from sceneproof.scene.scene import Scene

_MARK = b"Sceneproof"
_GUIDS = uuid.UUID("6f1c2b0e-5d0a-4b53-9a55-3c1f0d7e8a41")
_GLOBAL_ID = re.compile(r"[0-9A-Za-z_$]{22}")
_FIELD_OF_VIEW = 45.0
"""The narrowest that BCF 2.1 allows."""
_MOST_PICTURES, _MOST_COMPONENTS = 1000, 1000


def is_our_bcf(path: Path) -> bool:
    """A tool in which people have answered the topics saves them without this mark."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _MARK
    except (OSError, zipfile.BadZipFile):
        return False


def write_bcf(result: Result, scene: Scene | None, path: Path, progress: Progress = silent) -> None:
    """Like findings are together. A topic has the same GUID in the next revision."""
    found = [(row, each) for row in result.requirements for each in _grouped(row.findings)]
    topics = _Topics(result, scene)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = _MARK
        version = Element("Version", VersionId="2.1")
        _add(version, DetailedVersion="2.1")
        archive.writestr("bcf.version", _document(version))
        for index, (row, finding) in enumerate(found):
            progress("writing BCF", index, len(found))
            for name, data in topics.files(index, row, finding):
                archive.writestr(name, data)


def _grouped(findings: list[Finding]) -> list[Finding]:
    groups: dict[str, list[Finding]] = {}
    for each in findings:
        groups.setdefault(each.code, []).append(each)
    return [each for group in groups.values() for each in group]


class _Topics:
    def __init__(self, result: Result, scene: Scene | None) -> None:
        self._scene, self._file = scene, Path(result.scene or "").name
        self._date = datetime.now(UTC).isoformat(timespec="seconds")
        self._project = self._global_id("/World")
        self._drawing = scene and (SurfaceIndex(scene), Renderer(scene))
        self._pictures = 0

    def files(self, index: int, row: Requirement, finding: Finding) -> Iterator[tuple[str, bytes]]:
        guid = uuid.uuid5(_GUIDS, ascii((self._project or self._file, finding.id)))
        view_guid, remarks = str(uuid.uuid5(guid, "view")), list[str]()
        located, picture = self._draw(row, finding, remarks)
        markup = Element("Markup")
        file = SubElement(SubElement(markup, "Header"), "File")
        file.attrib |= {"IfcProject": self._project} if self._project else {}
        _add(file, Filename=self._file)
        kind = "Clash" if finding.other and row.check in (None, "no_overlap") else "Issue"
        topic = SubElement(markup, "Topic", Guid=str(guid), TopicType=kind, TopicStatus="Open")
        names = [
            path.rpartition("/")[2] or path for path in (finding.subject, finding.other) if path
        ]
        _add(topic, Title=f"{row.id}: {' and '.join(names)}")
        _add(topic, Priority="High" if row.severity == "required" else "Low", Index=index + 1)
        for label in filter(None, (row.id, finding.code, finding.status.value)):
            _add(topic, Labels=label)
        _add(topic, CreationDate=self._date, CreationAuthor="Sceneproof")
        lines = [f"{finding.subject} {finding.message}", f"Requirement: {text.prose(row.says)}"]
        SubElement(topic, "Description").text = "\n".join(map(xml_text, (*lines, *remarks)))
        if located:
            view = SubElement(markup, "Viewpoints", Guid=view_guid)
            _add(view, Viewpoint="viewpoint.bcfv")
            yield f"{guid}/viewpoint.bcfv", _document(self._viewpoint(located, view_guid))
            if picture:
                _add(view, Snapshot="snapshot.png")
                yield f"{guid}/snapshot.png", picture
        yield f"{guid}/markup.bcf", _document(markup)

    def _draw(
        self, row: Requirement, finding: Finding, remarks: list[str]
    ) -> tuple[LocatedFinding | None, bytes]:
        located, picture = None, io.BytesIO()
        try:
            located = locate(self._drawing[0], row, finding) if self._drawing else None
            self._pictures += bool(located)
            if located and self._pictures > _MOST_PICTURES:
                remarks.append(f"Only the first {_MOST_PICTURES:,} topics have pictures.")
            elif located and self._drawing:
                image, notes = draw_image(located, *self._drawing, "draft")
                image.save(picture, "PNG", compress_level=3)
                remarks += notes
        except Exception as error:  # The topic matters more than its picture.
            remarks.append(f"Its picture could not be drawn: {cause(error)}.")
        return located, picture.getvalue()

    def _viewpoint(self, located: LocatedFinding, guid: str) -> Element:
        root = Element("VisualizationInfo", Guid=guid)
        components, own = SubElement(root, "Components"), set(located.parts)
        self._add_components(components, "Selection", (part.name for part in located.parts))
        shown = SubElement(components, "Visibility", DefaultVisibility="true")
        # Viewers hide whole elements, so one that is selected must not be among these.
        selected = {self._global_id(part.name) for part in own} - {None}
        in_the_way = (part.name for part in located.ghost if part not in own)
        hidden = (path for path in in_the_way if self._global_id(path) not in selected)
        self._add_components(shown, "Exceptions", hidden)
        # A wider lens than the picture's, from nearer, shows the same.
        camera, lens = located.camera, SubElement(root, "PerspectiveCamera")
        _, up, forward = camera.axes
        nearer = 1 - camera.window[3] / math.tan(math.radians(_FIELD_OF_VIEW / 2))
        position = camera.position + forward * located.distance * nearer
        for name, vector in (("ViewPoint", position), ("Direction", forward), ("UpVector", up)):
            _add(
                SubElement(lens, f"Camera{name}"), **dict(zip("XYZ", vector.tolist(), strict=True))
            )
        _add(lens, FieldOfView=_FIELD_OF_VIEW)
        return root

    def _add_components(self, parent: Element, tag: str, paths: Iterable[str]) -> None:
        """Each element once, by its GlobalId. A gprim that is in none goes by its path."""
        owners = {(self._global_id(path) or path): path for path in paths}
        group = SubElement(parent, tag) if owners else parent
        for owner, path in list(owners.items())[:_MOST_COMPONENTS]:
            component = SubElement(group, "Component", {} if owner == path else {"IfcGuid": owner})
            _add(component, OriginatingSystem="Sceneproof", AuthoringToolId=path)

    def _global_id(self, path: str) -> str | None:
        """Of the nearest prim at or above it that has one."""
        path = path.partition("[")[0]
        for above in lineage(path) if self._scene else ():
            prim = self._scene and self._scene.stage.GetPrimAtPath(above)
            if prim and isinstance(found := prim.GetAttribute("ifc:GlobalId").Get(), str):
                return found if _GLOBAL_ID.fullmatch(found) else None
        return None


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = xml_text(str(value))


def _document(root: Element) -> bytes:
    indent(root)
    document: bytes = tostring(root, "UTF-8", xml_declaration=True)
    return document
