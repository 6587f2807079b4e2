"""Finds, checks and hashes every file that a scene depends on, before USD composes any of it."""

import os
import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pxr import Ar, Sdf, Tf

from sceneproof.basics import limits, wording
from sceneproof.basics.errors import InputError
from sceneproof.scene.diagnostics import cause
from sceneproof.scene.files.locations import (
    UNREADABLE,
    AssetResolver,
    Location,
    is_tile_set,
    lies_in,
)
from sceneproof.scene.files.problems import (
    LFS_POINTER,
    FileStamp,
    Problem,
    damage,
    differs_from_its_file,
    require_shallow,
)
from sceneproof.scene.files.requests import (
    AssetRequest,
    LayerContents,
    MaterialXDocument,
    Role,
    evaluated,
    is_built_in,
    mdl_textures,
    requests,
    template_pattern,
)

_PLUGIN_LAYERS = {".abc", ".drc", ".fbx", ".glb", ".gltf", ".obj", ".ply", ".stl", ".sbsar"}
_URL = re.compile(r"[A-Za-z][\w+.-]+:/")
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[/\\]|\\\\")
_COPY_IN = "Copy it into the bundle and name it by a relative path."
_OF_CONTENTS = ("unreadable", "damaged", "unparsable")
"""These problems name the file itself. The others name the path as it is written."""

Variables = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class File:
    path: str
    """From the bundle's root, with forward slashes."""
    bytes: int
    sha256: str


@dataclass(frozen=True, slots=True)
class PendingRequest:
    """A request, and the file that makes it."""

    request: AssetRequest
    requester: Location
    variables: Variables


class DependencyWalk:
    """Follows a scene's dependencies, and records each file and what is wrong with it.

    It opens nothing outside `root` and `libraries`.
    """

    def __init__(
        self, scene: Path, root: Path, libraries: Sequence[Path] = (), reload: bool = True
    ) -> None:
        self._reload = reload
        self.root, self.libraries = root, tuple(libraries)
        self.scene = Location(scene)
        self.resolver = AssetResolver(self.scene)
        self.files: dict[Path, File] = {}
        self.layers: dict[Location, Any] = {}
        self.stamps: dict[Path, FileStamp] = {}
        self.contents: dict[Location, LayerContents] = {}
        self.links: dict[tuple[Location, str], Location] = {}
        """The layer that a path leads to, by the layer that it is written in."""
        self.problems: list[Problem] = []
        self.built_ins: set[str] = set()
        self.materialx: dict[Location, MaterialXDocument] = {}
        self.withheld: set[str] = set()
        """Layers that must stay out of the stage. Each has a problem, or is MaterialX."""
        self.is_unsafe = False
        """USD would wait on a pipe or a device, or read a clip from outside the bundle."""
        self._sound: dict[Location, bool] = {}
        self._reported: dict[object, dict[str, int]] = {}
        """For each file or path, its problems' indices by their codes."""
        self._walked: set[tuple[Location, str]] = set()
        self._queue: deque[PendingRequest] = deque()
        self.session: Location | None = None
        self.unsaved: dict[str, str] = {}
        """A hash of each layer that differs from its file or has none, by name."""
        self._walk_from(self.scene, {})

    def name_of(self, location: Location) -> str:
        """Its path from the bundle's root, for a message."""
        return location.relative_to(self.root)

    def location_of(self, identifier: str) -> Location:
        return Location.of(identifier)

    def changed(self) -> list[str]:
        """The files that have been written, replaced or removed since they were hashed."""
        files = self.files.items()
        return [x.path for path, x in files if not self.stamps[path].matches(path, x.sha256)]

    def _walk_from(self, location: Location, variables: Variables) -> None:
        request = AssetRequest(location.name, Role.REFERENCE)
        self._take(location, PendingRequest(request, location, variables))
        while self._queue:
            self._follow(self._queue.popleft())

    def _follow(self, pending: PendingRequest) -> None:
        request = pending.request
        path = evaluated(request.path, pending.variables)
        if path is None:
            fix = "Define its variables in the scene's expressionVariables."
            fact = "is an expression that cannot be evaluated"
            self._report(pending, "bad-expression", fact, fix)
        elif request.clips is not None:
            self._follow_template(pending, request.clips)
        elif path:
            pending = replace(pending, request=replace(request, path=path))
            self._follow_path(pending, Sdf.Layer.SplitIdentifier(path)[0] or path)

    def _follow_path(self, pending: PendingRequest, path: str) -> None:
        if (is_windows := _WINDOWS_ROOT.match(path)) or _URL.match(path):
            self._withhold(pending, path)
            if is_windows:
                self._report(pending, "absolute-path", "is a path on one Windows machine", _COPY_IN)
            else:
                self._report(pending, "url", "is a URL, not a file of the bundle", _COPY_IN)
            return
        portable = path.replace("\\", "/")
        locations = self.resolver.candidates(portable, pending.requester)
        found = self.resolver.find(portable, pending.requester)
        miscased = [] if found else [a for p in locations for _, a in self.resolver.matches(p)]
        if not found and is_built_in(path):
            self.built_ins.add(path)
            return
        if portable != path or not found:
            self._withhold(pending, path)
        if not found and not miscased:
            self._missing(pending, portable, locations[0])
        elif portable != path:
            fact = "has backslashes, which work only on Windows"
            self._report(pending, "backslashes", fact, f"Write {portable}.")
        elif miscased:
            actual = self.name_of(miscased[0])
            fact = f"differs in letter case from {actual}, so Linux cannot find it"
            self._report(pending, "letter-case", fact, "Spell both alike.", locations[0])
        elif (
            Path(path).is_absolute()
            and self._must_be_portable(pending.requester)
            and found[0].file.resolve().is_relative_to(self.root)
        ):
            fix = f"Write {found[0].relative_to(pending.requester.file.parent)}."
            fact = "is an absolute path, which breaks when the bundle is moved"
            self._report(pending, "absolute-path", fact, fix, is_read=True)
        is_searched_clip = pending.request.role is Role.CLIP and found and found[0] != locations[0]
        if is_searched_clip and self._is_foreign(path):
            self.is_unsafe = True
            fact = "is found by USD in the working directory or on a search path"
            self._report(pending, "outside-bundle", fact, "Start its path with ./ or ../")
        for location in found or miscased:
            if not self._take(location, pending):
                self._withhold(pending, path, location)

    def _follow_template(self, pending: PendingRequest, clips: tuple[str, ...]) -> None:
        template = pending.request.path
        if not clips:  # Its range may be authored in another layer.
            folder, pattern = template[: template.rfind("/") + 1], template_pattern(template)
            names = self.resolver.siblings(self.resolver.candidates(template, pending.requester)[0])
            clips = tuple(folder + name for name in names if pattern.fullmatch(name))
        absent = dict.fromkeys(x for x in clips if not self.resolver.find(x, pending.requester))
        if len(absent) == len(clips):
            fix = "Deliver the clips or correct the template."
            self._report(pending, "missing", "is a clip template that matches no file", fix)
        elif absent:
            names = [clip.rpartition("/")[2] for clip in absent]
            fact = f"lacks {len(absent):,} of its {len(clips):,} clips: {wording.listing(names)}"
            self._report(pending, "missing", fact, "Deliver them or correct the template's range.")
        for clip in clips:
            if clip not in absent:
                self._follow_path(pending, clip)

    def _missing(self, pending: PendingRequest, path: str, location: Location) -> None:
        fact, fix = "is missing", "Deliver the file or correct the path."
        is_in_package = location.members and os.path.lexists(location.file)
        if is_in_package and not self._admit(Location(location.file), pending):
            return
        if Path(path).is_absolute():
            fact, fix = "is an absolute path that leads to no file", _COPY_IN
        elif is_tile_set(path):
            fact, fix = "is missing: no tile of the set exists", "Deliver the tiles."
        elif not self._is_inside(location):
            fact, fix = "is missing, and would lie outside the bundle", _COPY_IN
        elif (name := self.name_of(location)) != path.removeprefix("./"):
            fact = f"is missing: there is no {name}"
        self._report(pending, "missing", fact, fix, location)

    def _take(self, location: Location, pending: PendingRequest) -> bool:
        """Record a file and queue what it asks for. True when USD may compose it."""
        if not self._admit(location, pending):
            return False
        role, suffix = pending.request.role, location.suffix
        if role is Role.ASSET or suffix == ".mtlx":
            return role is Role.ASSET
        if suffix in _PLUGIN_LAYERS and not Sdf.FileFormat.FindByExtension(suffix[1:]):
            fact = "needs a USD plug-in that is not installed, so nothing in it was checked"
            fix = "Deliver it as USD."
            self._report(pending, "needs-plugin", fact, fix, location, undecided=True)
            return False
        if (layer := self._open(location, pending)) is None:
            return False
        self.links[pending.requester, pending.request.path] = location
        # A sublayer's own variables are ignored; a referenced layer's yield to the referrer's.
        own = layer.expressionVariables if role is Role.REFERENCE else {}
        variables = {**own, **pending.variables}
        if (visit := (location, repr(sorted(variables.items())))) not in self._walked:
            self._walked.add(visit)
            limits.require("layers", len(self._walked), self.scene.name)
            contents = self.contents[location] = LayerContents()
            try:
                asked = requests(layer, contents)
            except (Tf.ErrorException, UnicodeError) as exc:
                self._unparsable(location, pending, cause(exc))
                return False
            self._queue += [PendingRequest(each, location, variables) for each in asked]
        return True

    def _admit(self, location: Location, pending: PendingRequest) -> bool:
        """Whether the file lies in the bundle and is whole. Each file is tested once."""
        if location not in self._sound:
            if location.members:
                is_there = self._admit(location.package, pending)
            else:
                is_there = self._is_delivered(location, pending)
            self._sound[location] = is_there and self._is_whole(location, pending)
        if not self._sound[location]:
            self._mark_lost(location, pending)
            self._mark_lost(Location(location.file), pending)
        return self._sound[location]

    def _is_delivered(self, location: Location, pending: PendingRequest) -> bool:
        real = Path(os.path.realpath(location.file))
        if not os.path.exists(real):  # noqa: PTH110 (Path.exists raises when access is denied)
            fact, fix = "is a link to nothing", "Deliver the file itself."
            self._report(pending, "missing", fact, fix, location)
        elif not real.is_file():
            self.is_unsafe |= not real.is_dir() and pending.request.role is not Role.ASSET
            kind = "a folder" if real.is_dir() else "a pipe or a device"
            fact, fix = f"is {kind}, not a file", "Correct the path."
            self._report(pending, "not-a-file", fact, fix, location)
        elif not self._is_inside(location):
            wider = Path(os.path.commonpath([self.root, real]))
            fact = "is a link that leads" if location.file.is_relative_to(self.root) else "lies"
            fix = (
                f"Copy it into the bundle, allow a shared library with --allow-root {real.parent}, "
                f"or check with --bundle-root {wider}"
            )
            fact += " outside the bundle"
            self._report(pending, "outside-bundle", fact, fix, location, wider_root=wider)
        else:
            return True
        return False

    def _is_whole(self, location: Location, pending: PendingRequest) -> bool:
        name = self.name_of(location)
        try:
            if not location.members:
                status = location.file.stat()
                self.stamps[location.file] = FileStamp.of(status)
                self.files[location.file] = File(name, status.st_size, location.sha256())
            if not (reason := damage(location, name)):
                self._queue_shader_requests(location)
        except PermissionError:
            self._report(pending, "unreadable", "may not be read", "Make it readable.", location)
            return False
        except UNREADABLE as exc:
            reason = cause(exc)
        if reason:
            fix = "Fetch it with git lfs pull." if reason == LFS_POINTER else "Deliver it again."
            self._report(pending, "damaged", f"is damaged: {reason}", fix, location)
        return not reason

    def _queue_shader_requests(self, location: Location) -> None:
        asked: list[str] = []
        if location.suffix == ".mdl":
            asked = mdl_textures(location.read())
        elif location.suffix == ".mtlx":
            document = self.materialx[location] = MaterialXDocument(location.read())
            asked = [*document.includes, *(path for _, path in document.textures())]
        self._queue += [PendingRequest(AssetRequest(x, Role.ASSET), location, {}) for x in asked]

    def _open(self, location: Location, pending: PendingRequest) -> Any | None:
        if location in self.layers:
            return self.layers[location]
        reason = "its name does not end in .usd, .usda, .usdc or .usdz"
        if Sdf.FileFormat.FindByExtension(location.suffix[1:] or "none"):
            require_shallow(self.resolver.anchor(location), self.name_of(location))
            try:
                if layer := self._read_from_disk(location):
                    return self.layers.setdefault(location, layer)
                reason = "USD does not recognise it"
            except (Tf.ErrorException, UnicodeError) as exc:
                reason = cause(exc)
        self._unparsable(location, pending, reason)
        return None

    def _read_from_disk(self, location: Location) -> Sdf.Layer | None:
        """USD keeps one copy of a layer for the whole process, however old, so that is reloaded."""
        if held := Sdf.Layer.Find(location.identifier):
            if held.dirty if self._reload else differs_from_its_file(held):
                raise InputError(
                    f"{self.name_of(location)} has unsaved edits in this process, and only saved "
                    "files are checked. Save or reload the layer first."
                )
            if self._reload and not held.Reload(force=True):
                return None
        return Sdf.Layer.FindOrOpen(location.identifier)

    def _unparsable(self, location: Location, pending: PendingRequest, reason: str) -> None:
        self._sound[location] = False
        self.layers.pop(location, None)
        fact = f"cannot be parsed: {reason.replace(f'{self.root}{os.sep}', '')}"
        self._report(pending, "unparsable", fact, "Mend it or export it again.", location)

    def _withhold(self, pending: PendingRequest, path: str, found: Location | None = None) -> None:
        """Have a layer muted, so that USD does not open what the walk has refused."""
        if pending.request.role is Role.ASSET:
            return
        locations = self.resolver.candidates(path, pending.requester)
        self.withheld.add((found or locations[0]).identifier)
        if pending.request.role is Role.CLIP:  # USD opens a clip even if it is muted.
            self.is_unsafe |= self._is_foreign(locations[0].identifier) or self._is_foreign(path)
        # USD knows a search path that is not beside its layer by the path as written.
        if found != locations[0] and not path.startswith("."):
            self.withheld.add(path)

    def _report(
        self,
        pending: PendingRequest,
        code: str,
        fact: str,
        fix: str,
        location: Location | None = None,
        *,
        is_read: bool = False,
        undecided: bool = False,
        wider_root: Path | None = None,
    ) -> None:
        """Record a problem once. With `is_read`, the file is used in spite of it."""
        request = pending.request
        key = location or (request.path, pending.requester)
        if code not in (reported := self._reported.setdefault(key, {})):
            reported[code], fact = len(self.problems), f"{fact}."
            if location != pending.requester:
                site = f" at {request.site}" if request.site else ""
                fact += f" {self.name_of(pending.requester)} asks for it{site}."
            subject = self.name_of(location) if location and code in _OF_CONTENTS else request.path
            self.problems.append(Problem(subject, code, fact, fix, undecided, wider_root))
        if not is_read:
            self._mark_lost(key, pending)

    def _mark_lost(self, key: object, pending: PendingRequest) -> None:
        """A file that is wanted as a layer may have been reported first as an asset."""
        if pending.request.role is not Role.ASSET:
            for index in self._reported.get(key, {}).values():
                self.problems[index] = replace(self.problems[index], of_layer=True)

    def _must_be_portable(self, requester: Location) -> bool:
        return True

    def _is_inside(self, location: Location) -> bool:
        return lies_in(location, (self.root, *self.libraries))

    def _is_foreign(self, path: str) -> bool:
        """Whether USD, which also looks in the working directory, finds it outside the bundle."""
        resolved = Ar.GetResolver().Resolve(path).GetPathString()
        return bool(resolved) and not self._is_inside(Location.of(resolved))
