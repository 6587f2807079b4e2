"""The generators that an owner may configure."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ImageService:
    url: str
    model: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 120.0


@dataclass(frozen=True)
class MeshService:
    url: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 600.0
