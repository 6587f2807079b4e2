"""The file that lists a brief's sources, and says how much each counts."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, model_validator

from sceneproof.acceptance.documents import Document, require_format, validate
from sceneproof.advisers.briefs.pictures import SUFFIXES as PICTURES
from sceneproof.basics.tables import WORKBOOKS
from sceneproof.checks.parameters import NamedFile, Number, Text, lowered

SUFFIXES = (".yaml", ".yml", ".json")
_Share = Annotated[Number, Field(ge=0, le=1)]


class ManifestEntry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    file: NamedFile
    role: Annotated[Literal["authoritative", "illustrative"], BeforeValidator(lowered)]
    pages: Annotated[list[Annotated[StrictInt, Field(ge=1)]], Field(min_length=1)] | None = None
    region: tuple[_Share, _Share, _Share, _Share] | None = None
    sheet: Text | None = None
    note: Text | None = None

    @model_validator(mode="after")
    def _fits_its_file(self) -> Self:
        for key, kinds in (
            ("pages", (".pdf",)),
            ("region", (".pdf", *PICTURES)),
            ("sheet", WORKBOOKS),
        ):
            if getattr(self, key) and self.file.suffix.lower() not in kinds:
                raise ValueError(f"has `{key}`, which {self.file.name} cannot have. Remove it")
        box = self.region
        if box and min(box[2] - box[0], box[3] - box[1]) < 0.01:
            raise ValueError("needs `region` as [left, top, right, bottom], from the top left")
        return self


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    sceneproof: Literal[1]
    sources: Annotated[list[ManifestEntry], Field(min_length=1)]
    questions: list[Text] | None = None


def read_manifest(path: Path) -> Manifest:
    document = Document(path)
    if not isinstance(document.data, dict) or "requirements" in document.data:
        raise document.error((), "a brief's manifest is a map with `sceneproof: 1` and `sources`")
    require_format(document, "manifests")
    return validate(Manifest, document.data, document, (), {"folder": path.parent})
