"""What every page shares: text stays text, and only its own style and script may run."""

import base64
import hashlib
from collections.abc import Callable
from importlib import resources

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sceneproof.report import text

_FOLDERS = ("templates", "run_templates")


def new_environment(visible: Callable[[str], str] = text.visible) -> Environment:
    """`visible` is applied to all text on a page, so that no template can forget it."""

    def shown(value: object) -> object:
        return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value

    environment = Environment(
        loader=ChoiceLoader([PackageLoader("sceneproof.report", it) for it in _FOLDERS]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = encoded
    return environment


def on_one_line(words: str) -> str:
    """For prompts and instructions, in which a line break hides nothing."""
    return text.visible(words.replace("\n", " "))


def inlined(style: str, script: str = "") -> dict[str, Markup]:
    """For a template, each with the hash by which the page's security policy allows it."""
    values = {}
    for name, code in (("style", style), ("script", script)):
        values[name] = Markup(code)
        values[f"{name}_hash"] = encoded(hashlib.sha256(code.encode()).digest())
    return values


def source(*paths: str) -> str:
    """Those files of this package, joined."""
    return "".join(resources.files(__package__).joinpath(it).read_text("utf-8") for it in paths)


def encoded(data: bytes) -> Markup:
    return Markup(base64.b64encode(data).decode())
