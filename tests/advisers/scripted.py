"""A model that says what a test tells it to, and `prepare` on the panel with it."""

import json
from dataclasses import dataclass
from pathlib import Path

from support import ROOT

import sceneproof
from sceneproof.acceptance.contract import read_contract
from sceneproof.models.client import Model
from sceneproof.models.messages import Reply
from sceneproof.models.settings import ModelSettings
from sceneproof.workflows.advising import prepare
from sceneproof.workflows.options import PrepareOptions

PANEL = ROOT / "examples" / "panel"


class Script:
    """Its last reply is repeated."""

    def __init__(self, *replies):
        self.replies, self.questions = list(replies), []
        self.model = Model(ModelSettings("openai:scripted"), backend=self)

    def __call__(self, question, most_tokens):
        self.questions.append(question)
        reply = self.replies.pop(0) if self.replies[1:] else self.replies[0]
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))


def quoting(**quotes):
    return [{"passage": passage, "text": text} for passage, text in quotes.items()]


def proposing(requirement, name="width", **quotes):
    return {"id": name, "quotes": quoting(**quotes), "requirement": requirement}


def reply(*requirements, **more):
    return {"requirements": list(requirements), **more}


def size(width, height=None, **more):
    return {"check": "size", "select": "/World/Panel", "size": [width, height, None], **more}


@dataclass
class Prepared:
    path: Path
    script: Script

    @property
    def clauses(self):
        return read_contract(self.path).clauses

    @property
    def checks(self):
        return [each for each in self.clauses if hasattr(each.body, "kind")]

    def gaps(self, severity="required"):
        gaps = [each for each in self.clauses if hasattr(each.body, "gap")]
        return [each.body.gap for each in gaps if each.severity == severity]

    def result(self):
        return sceneproof.check(PANEL / "repaired.usda", contract=self.path)


def prepared(folder, text, *replies, more=(), illustrative=(), questions=(), **options):
    (folder / "brief.md").write_text(text, encoding="utf-8")
    script, out = Script(*replies), folder / "job" / "contract.yaml"
    given = PrepareOptions(
        scene=PANEL / "scene.usda",
        out=out,
        illustrative=illustrative,
        question=questions,
        **options,
    )
    prepare([folder / "brief.md", *more], given, script.model)
    return Prepared(out, script)
