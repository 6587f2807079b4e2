"""The manual's pages, read as what a user would save, type and see."""

import re
import shlex
from dataclasses import dataclass
from string import Template

from markdown_it import MarkdownIt
from support import ROOT

PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "examples/**/README.md", "docs/*.md")
    for path in sorted(ROOT.glob(pattern))
]
DATA = ("yaml", "json", "csv", "toml", "text")
# What a command starts with, wherever it stands.
PROGRAM = re.compile(r"(sceneproof|check-3d|scripts/uv|pip|python3?|bash|pytest) \S")


@dataclass
class Block:
    section: str
    language: str
    text: str


@dataclass
class Command:
    page: str
    section: str
    words: list[str]
    comment: str = ""
    """Or else the output that is shown. Either may start with the verdict."""

    def __str__(self):
        return shlex.join(self.words)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def spans(page):
    """The code that stands in prose and tables."""
    tokens = MarkdownIt().enable("table").parse(text_of(page))
    return [it.content for each in tokens for it in each.children or () if it.type == "code_inline"]


def steps(page, text=None):
    """The page's blocks in order, with each `sh` block as its commands."""
    tokens = MarkdownIt().parse(text or text_of(page))
    found, section, variables = [], "", {}
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            section = tokens[index + 1].content
        elif token.type == "fence" and token.info == "sh":
            for line in token.content.replace("\\\n", " ").splitlines():
                line, _, comment = Template(line).safe_substitute(variables).partition(" # ")
                if setting := re.fullmatch(r"(\w+)=(\S+)", line):
                    variables[setting[1]] = setting[2]
                elif words := shlex.split(line, comments=True):
                    found.append(Command(page, section, words, comment))
        elif token.type in ("fence", "code_block"):
            known = token.info in (*DATA, "python")
            assert known, f"{page}: mark the block under {section!r} as sh, python or one of {DATA}"
            if token.info == "text" and found and isinstance(found[-1], Command):
                found[-1].comment = found[-1].comment or token.content
            found.append(Block(section, token.info, token.content))
    return found


def commands(page, section=None):
    shown = [each for each in steps(page) if isinstance(each, Command)]
    return [each for each in shown if section in (None, each.section)]


def blocks(page, section, language):
    shown = [each for each in steps(page) if isinstance(each, Block)]
    return [each.text for each in shown if (each.section, each.language) == (section, language)]
