"""The dependency walk for a delivery whose scene file is not USD."""

import hashlib
import struct
import uuid
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pxr import Ar, Sdf, Tf

from sceneproof.scene.conversion import Convention, ConversionNotes
from sceneproof.scene.conversion.registry import Converter
from sceneproof.scene.conversion.source import (
    MalformedFileError,
    MissingBufferError,
    UnsupportedFileError,
)
from sceneproof.scene.diagnostics import cause
from sceneproof.scene.files import images
from sceneproof.scene.files.dependencies import DependencyWalk, PendingRequest
from sceneproof.scene.files.locations import Embedded, Location
from sceneproof.scene.files.problems import Problem
from sceneproof.scene.files.requests import AssetRequest, Role

# The errors that a value of the wrong type or size in a file can cause.
_MALFORMED = (
    ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError,
    struct.error, Tf.ErrorException,
)  # fmt: skip


class ConvertingWalk(DependencyWalk):
    """Side files are found, hashed and checked just as a layer's textures are."""

    def __init__(
        self,
        scene: Path,
        root: Path,
        converter: Converter,
        convention: Convention,
        libraries: Sequence[Path] = (),
    ) -> None:
        self.convention, self._convert = convention, converter.convert
        self.notes = ConversionNotes(converter.format)
        self._embedded: list[Embedded] = []
        super().__init__(scene, root, libraries)

    def fetch(self, path: str, asker: Location, site: str) -> Location | None:
        self._follow_path(PendingRequest(AssetRequest(path, Role.ASSET, site), asker, {}), path)
        found = self.resolver.find(path.replace("\\", "/"), asker)
        return next((place for place in found if self._sound.get(place)), None)

    def embed(self, data: bytes, suffix: str, site: str) -> str:
        member = f"image-{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
        if reason := images.damage(data, suffix, f"{site} of {self.scene.name}"):
            fact, fix = f"is damaged: in its {site}, {reason}.", "Export it again."
            self.problems.append(Problem(self.name_of(self.scene), "damaged", fact, fix))
        self._embedded.append(Embedded.at(self.scene.inside(member), data))
        return str(Ar.JoinPackageRelativePath(f"./{self.scene.name}", member))

    def report_unread(self, message: str) -> None:
        problem = Problem(self.name_of(self.scene), "not-converted", message, undecided=True)
        if problem not in self.problems:
            self.problems.append(problem)

    def _take(self, place: Location, pending: PendingRequest) -> bool:
        if pending.request.role is Role.ASSET:
            return super()._take(place, pending)
        if not self._admit(place, pending):
            return False
        # The layer is never saved. It is named as if beside the file, so that relative paths
        # resolve, and uniquely, so that two revisions of the file can be open at once.
        name = place.file.with_name(f"converted-{uuid.uuid4().hex}.usda")
        layer = Sdf.Layer.New(Sdf.FileFormat.FindByExtension("usda"), str(name))
        layer.SetPermissionToSave(False)
        try:
            with np.errstate(all="ignore"):
                self._convert(self, layer)
            self.layers[place] = layer
        except MissingBufferError:
            pass
        except UnsupportedFileError as error:
            self.report_unread(str(error))
        except MalformedFileError as error:
            self._unparsable(place, pending, str(error))
        except KeyError as error:
            self._unparsable(place, pending, f"it lacks a required entry, {cause(error)}")
        except _MALFORMED as error:
            self._unparsable(place, pending, f"a value has the wrong type or size ({cause(error)})")
        return place in self.layers
