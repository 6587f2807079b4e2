"""The walk over everything that a scene asks for, made before USD composes any of it."""

import hashlib
import os
import re
import zipfile
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pxr import Ar, Sdf, Tf

from sceneproof.basics import limits, wording
from sceneproof.basics.errors import InputError
from sceneproof.scene import images
from sceneproof.scene.diagnostics import cause
from sceneproof.scene.expansion import require_shallow
from sceneproof.scene.file_stamps import FileStamp
from sceneproof.scene.locations import (
    UNREADABLE,
    USD_SUFFIXES,
    Finder,
    Location,
    is_tile_set,
    lies_in,
)
from sceneproof.scene.problems import Problem
from sceneproof.scene.requests import (
    AssetRequest,
    Census,
    Role,
    evaluated,
    requests,
    template_pattern,
)
from sceneproof.scene.shader_files import MaterialXDocument, is_built_in, mdl_textures

_PLUGIN_LAYERS = {".abc", ".drc", ".fbx", ".glb", ".gltf", ".obj", ".ply", ".stl", ".sbsar"}
_URL = re.compile(r"[A-Za-z][\w+.-]+:/")
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[/\\]|\\\\")
_LFS = b"version https://git-lfs"
_COPY_IN = "Copy it into the bundle and name it by a relative path."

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
    asker: Location
    variables: Variables


class Walk:
    """Opens nothing that lies outside `root` and the further roots that the caller allows."""

    def __init__(self, scene: Path, root: Path, libraries: Sequence[Path] = ()) -> None:
        self.root, self.libraries = root, tuple(libraries)
        self.scene = Location(scene)
        self.finder = Finder(self.scene)
        self.files: dict[Path, File] = {}
        self.layers: dict[Location, Any] = {}
        self.seals: dict[Path, FileStamp] = {}
        self.censuses: dict[Location, Census] = {}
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
        self._reported: set[tuple[str, object]] = set()
        self._walked: set[tuple[Location, str]] = set()
        self._pending: deque[PendingRequest] = deque()
        self.session: Location | None = None
        self.unsaved: dict[str, str] = {}
        """A hash of each layer that differs from its file or has none, by name."""
        self._walk_from(self.scene, {})

    def name_of(self, place: Location) -> str:
        """Its path from the bundle's root, for a message."""
        return place.relative_to(self.root)

    def place_of(self, identifier: str) -> Location:
        return Location.of(identifier)

    def changed(self) -> list[str]:
        """The files that have been written, replaced or removed since they were hashed."""
        return [
            x.path for path, x in self.files.items() if not self.seals[path].holds(path, x.sha256)
        ]

    def _walk_from(self, place: Location, variables: Variables) -> None:
        self._take(
            place, PendingRequest(AssetRequest(place.name, Role.REFERENCE), place, variables)
        )
        while self._pending:
            self._follow(self._pending.popleft())

    def _follow(self, ask: PendingRequest) -> None:
        request = ask.request
        path = evaluated(request.path, ask.variables)
        if path is None:
            fix = "Define its variables in the scene's expressionVariables."
            self._report(ask, "bad-expression", "is an expression that cannot be evaluated", fix)
        elif request.clips is not None:
            self._follow_template(ask, request.clips)
        elif path:
            ask = replace(ask, request=replace(request, path=path))
            self._follow_path(ask, Sdf.Layer.SplitIdentifier(path)[0] or path)

    def _follow_path(self, ask: PendingRequest, path: str) -> None:
        if _WINDOWS_ROOT.match(path):
            self._withhold(ask, path)
            self._report(ask, "absolute-path", "is a path on one Windows machine", _COPY_IN)
            return
        if _URL.match(path):
            self._withhold(ask, path)
            self._report(ask, "url", "is a URL, not a file of the bundle", _COPY_IN)
            return
        portable = path.replace("\\", "/")
        places = self.finder.candidates(portable, ask.asker)
        found = self.finder.find(portable, ask.asker)
        miscased = [] if found else [a for p in places for _, a in self.finder.matches(p)]
        if not found and is_built_in(path):
            self.built_ins.add(path)
            return
        if portable != path or not found:
            self._withhold(ask, path)
        if not found and not miscased:
            self._missing(ask, portable, places[0])
        elif portable != path:
            fact = "has backslashes, which work only on Windows"
            self._report(ask, "backslashes", fact, f"Write {portable}.")
        elif miscased:
            fact = (
                f"differs in letter case from {self.name_of(miscased[0])}, so Linux cannot find it"
            )
            self._report(ask, "letter-case", fact, "Spell both alike.", places[0])
        elif (
            Path(path).is_absolute()
            and self._must_be_portable(ask.asker)
            and found[0].file.resolve().is_relative_to(self.root)
        ):
            fix = f"Write {found[0].relative_to(ask.asker.file.parent)}."
            fact = "is an absolute path, which breaks when the bundle is moved"
            self._report(ask, "absolute-path", fact, fix)
        if ask.request.role is Role.CLIP and found and found[0] != places[0]:
            self.is_unsafe |= (is_stray := self._is_foreign(path))
            if is_stray:
                fact = "is found by USD in the working directory or on a search path"
                self._report(ask, "outside-bundle", fact, "Start its path with ./ or ../")
        for place in found or miscased:
            if not self._take(place, ask):
                self._withhold(ask, path, place)

    def _follow_template(self, ask: PendingRequest, clips: tuple[str, ...]) -> None:
        template = ask.request.path
        if not clips:  # Its range may be authored in another layer.
            folder, pattern = template[: template.rfind("/") + 1], template_pattern(template)
            names = self.finder.siblings(self.finder.candidates(template, ask.asker)[0])
            clips = tuple(folder + name for name in names if pattern.fullmatch(name))
        absent = dict.fromkeys(clip for clip in clips if not self.finder.find(clip, ask.asker))
        if len(absent) == len(clips):
            fix = "Deliver the clips or correct the template."
            self._report(ask, "missing", "is a clip template that matches no file", fix)
        elif absent:
            names = [clip.rpartition("/")[2] for clip in absent]
            fact = f"lacks {len(absent):,} of its {len(clips):,} clips: {wording.listing(names)}"
            self._report(ask, "missing", fact, "Deliver them or correct the template's range.")
        for clip in clips:
            if clip not in absent:
                self._follow_path(ask, clip)

    def _missing(self, ask: PendingRequest, path: str, place: Location) -> None:
        fact, fix = "is missing", "Deliver the file or correct the path."
        package = Location(place.file)
        if place.members and os.path.lexists(place.file) and not self._admit(package, ask):
            return
        if Path(path).is_absolute():
            fact, fix = "is an absolute path that leads to no file", _COPY_IN
        elif is_tile_set(path):
            fact, fix = "is missing: no tile of the set exists", "Deliver the tiles."
        elif not self._is_inside(place):
            fact, fix = "is missing, and would lie outside the bundle", _COPY_IN
        elif (name := self.name_of(place)) != path.removeprefix("./"):
            fact = f"is missing: there is no {name}"
        self._report(ask, "missing", fact, fix, place)

    def _take(self, place: Location, ask: PendingRequest) -> bool:
        """Record a file and queue what it asks for. True when USD may compose it."""
        if not self._admit(place, ask):
            return False
        if ask.request.role is Role.ASSET or place.suffix == ".mtlx":
            return ask.request.role is Role.ASSET
        if place.suffix in _PLUGIN_LAYERS and not Sdf.FileFormat.FindByExtension(place.suffix[1:]):
            fact = "needs a USD plug-in that is not installed, so nothing in it was checked"
            self._report(ask, "needs-plugin", fact, "Deliver it as USD.", place, undecided=True)
            return False
        layer = self._open(place, ask)
        if layer is None:
            return False
        self.links[ask.asker, ask.request.path] = place
        # A sublayer's own variables are ignored; a referenced layer's yield to the referrer's.
        own = layer.expressionVariables if ask.request.role is Role.REFERENCE else {}
        variables = {**own, **ask.variables}
        if (visit := (place, repr(sorted(variables.items())))) not in self._walked:
            self._walked.add(visit)
            limits.require("layers", len(self._walked), self.scene.name)
            census = self.censuses[place] = Census()
            try:
                self._pending.extend(
                    PendingRequest(x, place, variables) for x in requests(layer, census)
                )
            except (Tf.ErrorException, UnicodeError) as exc:
                self._unparsable(place, ask, cause(exc))
                return False
        return True

    def _admit(self, place: Location, ask: PendingRequest) -> bool:
        """Whether the file lies in the bundle and is whole. Each file is judged once."""
        if place not in self._sound:
            if place.members:
                holder = Location(place.file, place.members[:-1])
                self._sound[place] = self._admit(holder, ask) and self._is_whole(place, ask)
            else:
                self._sound[place] = self._is_delivered(place, ask) and self._is_whole(place, ask)
        return self._sound[place]

    def _is_delivered(self, place: Location, ask: PendingRequest) -> bool:
        real = Path(os.path.realpath(place.file))
        if not os.path.exists(real):  # noqa: PTH110 (Path.exists raises when access is denied)
            self._report(ask, "missing", "is a link to nothing", "Deliver the file itself.", place)
        elif not real.is_file():
            self.is_unsafe |= not real.is_dir() and ask.request.role is not Role.ASSET
            kind = "a folder" if real.is_dir() else "a pipe or a device"
            self._report(ask, "not-a-file", f"is {kind}, not a file", "Correct the path.", place)
        elif not self._is_inside(place):
            wider = Path(os.path.commonpath([self.root, real]))
            fact = "is a link that leads" if place.file.is_relative_to(self.root) else "lies"
            fix = (
                f"Copy it into the bundle, allow a shared library with --allow-root {real.parent}, "
                f"or check with --bundle-root {wider}"
            )
            fact += " outside the bundle"
            self._report(ask, "outside-bundle", fact, fix, place, wider_root=wider)
        else:
            return True
        return False

    def _is_whole(self, place: Location, ask: PendingRequest) -> bool:
        try:
            if not place.members:
                with place.file.open("rb") as stream:
                    self.seals[place.file] = FileStamp.of(stream)
                    digest = hashlib.file_digest(stream, "sha256").hexdigest()
                    self.files[place.file] = File(self.name_of(place), stream.tell(), digest)
            reason = self._damage(place)
        except PermissionError:
            fix = "Make it readable."
            self._report(ask, "unreadable", "may not be read", fix, place, own_name=True)
            return False
        except UNREADABLE as exc:
            reason = cause(exc)
        if reason:
            fix = "Fetch it with git lfs pull." if "Git LFS" in reason else "Deliver it again."
            self._report(ask, "damaged", f"is damaged: {reason}", fix, place, own_name=True)
        return not reason

    def _damage(self, place: Location) -> str | None:
        """Why a file is unusable. A shader file's own requests are queued on the way."""
        with place.open() as stream:
            head = stream.read(len(_LFS))
            if head == _LFS:
                return "it is a Git LFS pointer, not the file itself"
            if not head and place.suffix in images.SUFFIXES | {*USD_SUFFIXES, ".mdl", ".vdb"}:
                return "it is empty"
            if place.suffix == ".usdz":
                if not zipfile.is_zipfile(stream):
                    return "it is not a whole zip archive"
                with zipfile.ZipFile(stream) as archive:
                    size = sum(info.file_size for info in archive.infolist())
                    limits.require("unpacked", size, self.name_of(place))
                    if any(info.compress_type for info in archive.infolist()):
                        return "it is compressed, which USD cannot read (pack it with usdzip)"
        asked: list[str] = []
        if place.suffix in images.SUFFIXES:
            return images.damage(place.read(), place.suffix, self.name_of(place))
        if place.suffix == ".mdl":
            asked = mdl_textures(place.read())
        elif place.suffix == ".mtlx":
            document = self.materialx[place] = MaterialXDocument(place.read())
            asked = [*document.includes, *(path for _, path in document.textures())]
        self._pending.extend(
            PendingRequest(AssetRequest(path, Role.ASSET), place, {}) for path in asked
        )
        return None

    def _open(self, place: Location, ask: PendingRequest) -> Any | None:
        if place in self.layers:
            return self.layers[place]
        if not Sdf.FileFormat.FindByExtension(place.suffix[1:] or "none"):
            self._unparsable(place, ask, "its name does not end in .usd, .usda, .usdc or .usdz")
            return None
        require_shallow(self.finder.anchor(place), self.name_of(place))
        if (layer := self._parse(place, ask)) is not None:
            self.layers[place] = layer
        return layer

    def _parse(self, place: Location, ask: PendingRequest) -> Any | None:
        try:
            is_current = True
            # USD keeps one copy of a layer for the whole process, however old that copy is.
            if layer := Sdf.Layer.Find(place.identifier):
                if layer.dirty:
                    raise InputError(
                        f"{self.name_of(place)} has unsaved edits in this process, and only saved "
                        "files are checked. Save or reload the layer first."
                    )
                is_current = layer.Reload(force=True)
            layer = Sdf.Layer.FindOrOpen(place.identifier) if is_current else None
        except (Tf.ErrorException, UnicodeError) as exc:
            self._unparsable(place, ask, cause(exc))
            return None
        if not layer:
            self._unparsable(place, ask, "USD does not recognise it")
            return None
        return layer

    def _unparsable(self, place: Location, ask: PendingRequest, reason: str) -> None:
        self._sound[place] = False
        self.layers.pop(place, None)
        fact = f"cannot be parsed: {reason.replace(f'{self.root}{os.sep}', '')}"
        self._report(ask, "unparsable", fact, "Mend it or export it again.", place, own_name=True)

    def _withhold(self, ask: PendingRequest, path: str, found: Location | None = None) -> None:
        if ask.request.role is Role.ASSET:
            return
        places = self.finder.candidates(path, ask.asker)
        self.withheld.add((found or places[0]).identifier)
        if ask.request.role is Role.CLIP:  # USD opens a clip even if it is muted.
            self.is_unsafe |= any(self._is_foreign(each) for each in (places[0].identifier, path))
        # USD knows a search path that is not beside its layer by the path as written.
        if found != places[0] and not path.startswith("."):
            self.withheld.add(path)

    def _report(
        self,
        ask: PendingRequest,
        code: str,
        fact: str,
        fix: str,
        place: Location | None = None,
        *,
        own_name: bool = False,
        undecided: bool = False,
        wider_root: Path | None = None,
    ) -> None:
        request = ask.request
        if (key := (code, place or (request.path, ask.asker))) in self._reported:
            return
        self._reported.add(key)
        site = f" at {request.site}" if request.site else ""
        asker = "" if place == ask.asker else f" {self.name_of(ask.asker)} asks for it{site}."
        problem = Problem(request.path, code, f"{fact}.{asker}", fix, undecided, wider_root)
        if place and own_name:
            problem = replace(problem, subject=self.name_of(place))
        self.problems.append(problem)

    def _must_be_portable(self, asker: Location) -> bool:
        return True

    def _is_inside(self, place: Location) -> bool:
        return lies_in(place, (self.root, *self.libraries))

    def _is_foreign(self, path: str) -> bool:
        """Whether USD, which also looks in the working directory, finds it outside the bundle."""
        resolved = Ar.GetResolver().Resolve(path).GetPathString()
        return bool(resolved) and not self._is_inside(Location.of(resolved))
