"""Work that stores something, in the current folder: its start, the work, and what is then read."""

import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from batches import CREATE, PLACE
from support import box, write_contract, write_scene

from sceneproof.acceptance.result import refusal
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import writing
from sceneproof.batch.runner import BatchFolder, CheckedScene, open_folder
from sceneproof.builder.assets.allowance import Ledger
from sceneproof.builder.assets.sources import SourceSettings
from sceneproof.cli.main import main
from sceneproof.make.job import read_journal
from sceneproof.models.client import Model
from sceneproof.models.messages import Question, Reply
from sceneproof.models.recording import read_calls
from sceneproof.models.settings import ModelSettings
from sceneproof.review.folder import ReviewFolder
from sceneproof.workflows.worlds.world import new_world, open_world

WORLD, SIZE = Path("world"), {"check": "size", "select": "/World/crate", "size": [1, 1, 1]}


def command(line):
    """What it prints. An error of the command's is raised."""
    with redirect_stdout(said := StringIO()), redirect_stderr(said):
        code = main(shlex.split(line))
    if code == 4:
        raise InputError(said.getvalue())
    return said.getvalue()


class Start:
    def prepare(self):
        pass

    def work(self):
        new_world(WORLD, "a crate", without=["look", "mixing", "sight"])

    def state(self):
        if not (WORLD / "world.json").exists():
            return None
        world = open_world(WORLD)
        steps = world.history()
        assert all(
            each.observation.image.read_bytes().endswith(b"IEND\xaeB`\x82") for each in steps
        )
        scene = {path.name: path.stat().st_size for path in world.scene.parent.rglob("*.usdc")}
        return [each.batch for each in steps], world.scene.read_text("utf-8"), scene


class Step(Start):
    actions = (CREATE, PLACE)

    def prepare(self):
        Start.work(self)

    def work(self):
        seen = open_world(WORLD).act(json.dumps(self.actions))
        assert seen.refused is None, seen.refused.message


class Rewind(Step):
    def prepare(self):
        Start.work(self)
        Step.work(self)

    def work(self):
        open_world(WORLD).rewind(0)

    def state(self):
        batches, *scene = super().state()
        dropped = {json.loads(it.read_bytes())["batch"] for it in WORLD.glob("dropped/*/*.json")}
        return batches, scene, {*batches, *dropped}


class Approval:
    def prepare(self):
        write_scene(Path("delivery/scene.usda"), box("crate"))
        write_contract(Path("contract.json"), SIZE, {"id": "load", "evidence": "A load run"})
        Path("load.txt").write_text("It held.")

    def work(self):
        command("approve contract.json --review review --by owner --yes")

    def state(self):
        folder = ReviewFolder(Path("review"))
        kept = [folder.contents(each) for each in folder.receipts]
        return [each.by for each in (*folder.approvals, *folder.rulings)], kept


class Receipt(Approval):
    def prepare(self):
        super().prepare()
        Approval.work(self)
        command("check delivery/scene.usda --contract contract.json --review review")

    def work(self):
        command("submit load.txt --for load --review review")


class Decision(Receipt):
    def prepare(self):
        super().prepare()
        Receipt.work(self)
        command("check delivery/scene.usda --contract contract.json --review review")

    def work(self):
        command("decide load accept --review review --by reviewer")


class Spending:
    def prepare(self):
        self.work()

    def work(self):
        self._ledger().spend("asset", "a crate", "mesh")

    def state(self):
        return self._ledger().read().calls

    def _ledger(self):
        return Ledger(Path.cwd(), SourceSettings(allowance=1000))


class Recording(Spending):
    def work(self):
        model = Model(ModelSettings("openai:m"), backend=lambda *_: Reply("x" * 9000, 1, 1))
        model.record_to(Path("calls.jsonl"))
        model.ask(Question("judge", "", "Is it tidy?"))

    def state(self):
        return [call.reply for call in read_calls(Path("calls.jsonl"))]


class BatchEntry:
    def prepare(self):
        self.work("old")

    def work(self, stamp="new"):
        with open_folder(Path("out")) as folder, writing(Path("out")):
            folder.save("scene", CheckedScene(refusal(stamp), 1.0), stamp)

    def state(self):
        """An entry that is gone is checked again."""
        if entry := BatchFolder(Path("out")).current_entry("scene", "new"):
            return json.loads(Path("out", entry.folder, "result.json").read_bytes())["error"]
        return None


class Making(Approval):
    def prepare(self):
        super().prepare()
        write_contract(Path("contract.json"), SIZE)
        Approval.work(self)

    def work(self):
        terms = "--prompt 'A crate' --contract contract.json --review review --out job"
        command(f"make {terms} --producer 'cp delivery/scene.usda {{out}}'")

    def state(self):
        """Nothing until the job has ended, and been published."""
        path = Path("job/make.json")
        journal = read_journal(path) if path.exists() else None
        if (
            journal
            and journal.stop
            and Path("job/best").exists()
            and Path("job/make.html").exists()
        ):
            best = Path("job/best/scene/scene.usda").read_text()
            return journal.stop.cause, [each.verdict for each in journal.rounds], best
        return None
