"""The language, as a model is told it."""

from typing import Any

Parts = list[dict[str, Any]]


def parts_guide() -> str:
    return 'Parts: [{"shape": "box", "size": [0.6, 0.4, 0.3], "at": [0, 0, 0.15]}]'
