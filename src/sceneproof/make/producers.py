"""What makes each round's scene: the builder or a command. `produce` may raise `Halt`."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sceneproof.acceptance.contract import read_contract
from sceneproof.acceptance.declared import write_declared
from sceneproof.advisers.briefs.reading import read_brief
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import read_text, write_whole
from sceneproof.builder.runs.log import CALLS
from sceneproof.builder.session.declaring import choices_of
from sceneproof.builder.session.observation import StepRecord
from sceneproof.builder.session.world import World
from sceneproof.make import findings
from sceneproof.make.job import DECLARED, Halt, JobPaths, MakeOptions, ProducerOutput, ProducerTask
from sceneproof.models.client import Model
from sceneproof.models.messages import ModelError, OutOfTokens
from sceneproof.models.recording import Call, Inputs, Playback, read_calls
from sceneproof.models.settings import REPLAY, ModelSettings, without_any_key
from sceneproof.scene.conversion.registry import is_scene
from sceneproof.workflows.worlds import building
from sceneproof.workflows.worlds.world import new_world, open_world

_PLACEHOLDERS = ("out", "brief", "findings", "round")
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_SHELL_OPERATORS = ("|", "||", "&&", ";", ">", ">>", "<", "2>&1", "&")
_TAIL_BYTES, _TAIL_LINES = 2000, 3


class BuilderProducer:
    """Our own builder. Raises `InputError` if the key, the recording or the brief is at fault."""

    def __init__(
        self,
        options: MakeOptions,
        settings: ModelSettings,
        tell: Callable[[str], None],
        on_step: Callable[[StepRecord], None],
    ) -> None:
        self._options, self._settings, self._tell, self._on_step = options, settings, tell, on_step
        self._folder = JobPaths(options.out).world
        self._prompt = options.prompt or self._text_of(options.brief)
        self.name = f"the builder, with {settings.name}"
        self._model(settings)
        if settings.route[0] == REPLAY:
            self.name = f"the builder, replaying {Playback(Path(settings.route[1])).models}"

    @property
    def tokens(self) -> int:
        return sum(call.tokens for call in self._calls())

    def produce(self, task: ProducerTask, token_budget: int) -> ProducerOutput:
        started, world = time.monotonic(), self._world()
        seen = world.show()
        told = any(each.startswith(findings.heading(task)) for each in seen.instructions)
        if task.last is not None and not told:
            world.tell(findings.as_instruction(task, seen.step), self._options.repair_steps)

        def on_step(record: StepRecord) -> None:
            self._on_step(record)
            late = task.seconds is not None and time.monotonic() - started > task.seconds
            if late and not record.observation.finished:
                raise Halt("time", f"The time ran out at step {record.step}. Raise --time-budget.")

        model = self._model(replace(self._settings, token_budget=token_budget))
        try:
            stop = building.build(world, model, on_step)
        except OutOfTokens as error:
            raise Halt("tokens", str(error)) from None
        except ModelError as error:
            raise Halt("producer_failed", f"The builder's model failed: {error}") from None
        declared = world.folder / DECLARED
        write_declared(declared, choices_of(world, read_contract(self._options.contract)))
        notes = [stop or f"The builder finished at step {world.show().step}."]
        return ProducerOutput(world.scene.parent, world.scene.name, declared, notes)

    def _world(self) -> World:
        options = self._options
        contract = None if options.blind else options.contract
        if not (self._folder / "world.json").exists():
            steps, sources = options.steps, options.sources
            return new_world(
                self._folder, self._prompt, contract=contract, steps=steps, sources=sources
            )
        world = open_world(self._folder)
        if contract is not None:
            world.renew_contract(contract)
        return world

    def _model(self, settings: ModelSettings) -> Model:
        provider, name = settings.route
        backend = _PlaybackInOrder(Path(name), self._calls()) if provider == REPLAY else None
        return Model(settings, backend=backend, notify=self._tell)

    def _calls(self) -> list[Call]:
        path = self._folder / CALLS
        return read_calls(path) if path.exists() else []

    def _text_of(self, path: Path | None) -> str:
        """A text as it was written, then what the brief's other files say."""
        assert path is not None
        brief, is_text = read_brief([path]), path.suffix.lower() in (".md", ".txt")
        if brief.images:
            self._tell("The builder reads the brief's words. It is not shown its pictures.")
        others = [
            each.text
            for each in brief.passages
            if each.role == "authoritative" and each.form != "picture"
            if not (is_text and each.source == path.name)
        ]
        return "\n".join([*([read_text(path).strip()] if is_text else []), *others])


class _PlaybackInOrder(Playback):
    """Replies in the order recorded. No image is ever the same twice, as its look code is random.

    Nothing rests on a reply's fitting its question: the gates and the check judge what it builds.
    """

    def __init__(self, path: Path, played: list[Call]) -> None:
        super().__init__(path)
        self._waiting = _completed(self._calls)
        for call in _completed(played):
            if first := next((each for each in self._waiting if each.role == call.role), None):
                self._waiting.remove(first)

    def _fits(self, recorded: Inputs, asked: Inputs) -> bool:
        return True

    def _why_none(self, role: str, inputs: Inputs) -> str:
        return (
            f"has no {role} reply left, so this run has gone otherwise than the recorded one. "
            "Go on with a live model."
        )


def _completed(calls: list[Call]) -> list[Call]:
    """Without those of a step that was cut short, and then asked for again."""
    kept: list[Call] = []
    for call in calls:
        steps = [index for index, each in enumerate(kept) if each.role == "builder"]
        if steps and call.role == "builder" and kept[steps[-1]].inputs == call.inputs:
            del kept[steps[-1] :]
        kept.append(call)
    return kept


class CommandProducer:
    """Any program, run with no shell and given only paths. Raises `InputError` if it cannot be."""

    tokens = 0
    """What a program spends is not known."""

    def __init__(self, options: MakeOptions, command: str) -> None:
        self._options, self._paths, self._words = options, JobPaths(options.out), _words(command)
        # The name is stored, so it leaves out the arguments, which may hold a key.
        script = [word for word in self._words[1:2] if os.path.isfile(word)]  # noqa: PTH113
        self.name = " ".join(Path(word).name for word in (self._words[0], *script))

    def produce(self, task: ProducerTask, token_budget: int) -> ProducerOutput:
        paths, brief = self._paths, self._options.brief
        paths.work.mkdir(exist_ok=True)
        write_whole(paths.findings, findings.as_file(task))
        if brief is None:
            write_whole(paths.prompt, f"{self._options.prompt}\n".encode(errors="replace"))
        given = (paths.work, brief.absolute() if brief else paths.prompt, paths.findings)
        values = dict(zip(_PLACEHOLDERS, map(str, (*given, task.number)), strict=True))
        self._run(values, task.seconds)
        declared = paths.work / DECLARED
        return ProducerOutput(paths.work, self._scene(), declared if declared.is_file() else None)

    def _run(self, values: dict[str, str], seconds: float | None) -> None:
        words = [_PLACEHOLDER.sub(lambda it: values.get(it[1], it[0]), w) for w in self._words]
        variables = {f"SCENEPROOF_{name.upper()}": value for name, value in values.items()}
        timeout = self._options.producer_timeout
        self._paths.log.unlink(missing_ok=True)
        with self._paths.log.open("xb") as log:
            try:
                process = subprocess.Popen(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env=os.environ | variables,
                    start_new_session=True,
                )
            except OSError as error:
                raise self._failure(f"could not be started: {error.strerror}.") from None
            try:
                code = process.wait(timeout if seconds is None else min(timeout, seconds))
            except subprocess.TimeoutExpired:
                if seconds is not None and seconds < timeout:
                    late = "The time ran out, and the producer was ended. Raise --time-budget."
                    raise Halt("time", late) from None
                waited = f"was still running after {wording.seconds(timeout)}, and was ended."
                raise self._failure(f"{waited} Raise --producer-timeout if it is slow.") from None
            finally:
                _kill_process_group(process)
                _redact_keys(self._paths.log)
        if code:
            how = f"exited with code {code}." if code > 0 else f"was killed by signal {-code}."
            raise self._failure(how)

    def _scene(self) -> str:
        work, named = self._paths.work, self._options.scene
        if named is not None:
            if not (work / named).is_file():
                raise self._failure(f"wrote no {named} in {work}.")
            return named.as_posix()
        found = sorted(p.name for p in work.glob("*") if is_scene(p))
        found = [name for name in found if Path(name).stem == "scene"] or found
        if not found:
            raise self._failure(f"wrote no scene in {work}. Give it that folder as {{out}}.")
        if found[1:]:
            raise self._failure(f"wrote {wording.listing(found)}. Name the scene with --scene.")
        return found[0]

    def _failure(self, what: str) -> Halt:
        log, tail = self._paths.log, ""
        with suppress(OSError), log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
            lines = file.read().decode(errors="replace").splitlines()
            tail = " | ".join([line.strip() for line in lines if line.strip()][-_TAIL_LINES:])
        output = f" The end of {log.name}: {tail}" if tail else ""
        return Halt("producer_failed", f"The producer, {self.name}, {what}{output}")


def _redact_keys(log: Path) -> None:
    """The log is kept with the round, and its end is quoted on the job's page."""
    if log.is_file():
        output = log.read_bytes().decode("latin-1")
        if (clean := without_any_key(output)) != output:
            write_whole(log, clean.encode("latin-1"))


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InputError(f"--producer cannot be read: {str(error).lower()}.") from None
    if not words:
        raise InputError("--producer is empty. Give a command, like 'python make.py {out}'.")
    if operator := next((word for word in words if word in _SHELL_OPERATORS), None):
        raise InputError(
            f'--producer is run with no shell, so "{operator}" would mean nothing. '
            "Put the commands in a script, and name that."
        )
    for name in _PLACEHOLDER.findall(command):
        near = wording.closest(name, _PLACEHOLDERS, cutoff=0.75)
        if near and name not in _PLACEHOLDERS:
            raise InputError(f"--producer has no placeholder {{{name}}}. Use {{{near[0]}}}.")
    if shutil.which(words[0]) is None:
        raise InputError(
            f'--producer starts with "{words[0]}", which is no program that can be run. '
            "Give its path, or put its interpreter first."
        )
    return words


def _kill_process_group(process: subprocess.Popen[bytes]) -> None:
    """What the producer started could otherwise go on writing during the check."""
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
