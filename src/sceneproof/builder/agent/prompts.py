"""The prompts, which are the .md files beside this one."""

from importlib import resources
from typing import Literal


def instructions(role: Literal["builder", "modeller"], guide: str) -> str:
    prompt = resources.files(__package__).joinpath(f"{role}.md").read_text("utf-8")
    return prompt.replace("{guide}", guide.strip())
