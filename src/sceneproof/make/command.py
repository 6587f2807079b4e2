"""Any program as the producer. It is started with no shell, and is given only paths."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from sceneproof.acceptance.opening import SCENE_SUFFIXES
from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.basics.files import write_whole
from sceneproof.make import findings
from sceneproof.make.job import DECLARED, Halt, JobPaths, MakeOptions, ProducerOutput, ProducerTask
from sceneproof.models.keys import without_any_key

_PLACEHOLDERS = ("out", "brief", "findings", "round")
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_SHELL_OPERATORS = ("|", "||", "&&", ";", ">", ">>", "<", "2>&1", "&")
_TAIL_BYTES, _TAIL_LINES = 2000, 3


class Command:
    """Raises `InputError` at once if the command could not be started."""

    tokens = 0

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
        self._run(
            dict(zip(_PLACEHOLDERS, map(str, (*given, task.number)), strict=True)), task.seconds
        )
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
        found = sorted(p.name for p in work.glob("*") if p.suffix.lower() in SCENE_SUFFIXES)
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
        if name not in _PLACEHOLDERS and (
            near := wording.closest(name, _PLACEHOLDERS, cutoff=0.75)
        ):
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
