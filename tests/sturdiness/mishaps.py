"""Runs a job in forked processes, and makes something befall each. It is a program of its own,
since a process that has run other tests has threads, and cannot fork safely.
"""

import errno
import itertools
import os
import resource
import shutil
import signal
import sys
import traceback
from pathlib import Path

from sturdiness import jobs

from sceneproof.basics.errors import InputError
from sceneproof.basics.files import PARTIAL
from sceneproof.basics.worker import Worker
from sceneproof.builder.observe.step_image import StepPainter
from sceneproof.make import folder
from sceneproof.report import illustration
from sceneproof.report.exhibits import Exhibits

UNTOUCHED, ENDED, REFUSED, CRASHED = range(4)
CAUSES = ("No space left on device", "File too large")


def draw_once():
    """Pictures take most of the time, and are tested elsewhere."""
    real, drawn = StepPainter.draw, []
    StepPainter.draw = lambda *given: (drawn or drawn.append(real(*given)) or drawn)[0]
    illustration.illustrate = lambda *_: (Exhibits(), None)
    folder.draw = lambda *_: None
    Worker.run = lambda _, task, **options: task()  # So that the mishaps befall its writes too.


def at_change(number, deed, removals):
    """Does the deed just before that change to the disk. Tells whether it has come to that."""
    seen = 0

    def hook(event, given):
        nonlocal seen
        makes = event in ("os.rename", "os.link") or (event == "open" and given[2] & os.O_CREAT)
        makes = makes or (event == "os.mkdir" and not os.path.lexists(given[0]))
        if makes or (removals and event == "os.remove" and PARTIAL not in str(given[0])):
            seen += 1
            if seen > number:
                deed(given[0])

    sys.addaudithook(hook)
    return lambda: seen > number


def kill(number):
    return at_change(number, lambda _: os.kill(os.getpid(), signal.SIGKILL), removals=True)


def fill(number):
    def refuse(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)

    return at_change(number, refuse, removals=False)


def cap(number):
    """The system itself fails a write halfway."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (10 * 6**number,) * 2)
    return lambda: False


def forked(work):
    if child := os.fork():
        return child
    try:
        os._exit(work())
    except BaseException:
        traceback.print_exc()
        os._exit(CRASHED)


def ending(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def afresh(root):
    os.chdir(root)
    shutil.rmtree("trial", ignore_errors=True)
    os.chdir(shutil.copytree("start", "trial"))


def suffer(job, mishap, number):
    happened = mishap(number)
    try:
        job.work()
    except InputError as error:
        assert any(cause in str(error) for cause in CAUSES), error
        return REFUSED
    return ENDED if happened() else UNTOUCHED


def at_every_write(job, root, stride):
    before = job.state()
    afresh(root)
    job.work()
    after = job.state()
    assert before != after
    for mishap in (kill, fill, cap):
        for number in itertools.count(0, 1 if mishap is cap else stride):
            afresh(root)
            code = ending(forked(lambda: suffer(job, mishap, number)))  # noqa: B023
            where = f"{mishap.__name__} {number}"
            assert code in (UNTOUCHED, ENDED, REFUSED, -signal.SIGKILL), where
            if code >= 0:
                assert not [*Path().rglob(f"{PARTIAL}*")], where
            if code not in (UNTOUCHED, ENDED) and job.state() == before:
                job.work()
            assert job.state() == after, where
            if code == UNTOUCHED:
                assert number, f"{where} never happened"
                print(where)
                break


def all_at_once(job, count, writers=3, each=4):
    before = count(job.state())
    gate, opener = os.pipe()

    def write():
        os.close(opener)
        os.read(gate, 1)
        for _ in range(each):
            job.work()
        return UNTOUCHED

    children = [forked(write) for _ in range(writers)]
    os.close(opener)
    assert {*map(ending, children)} == {UNTOUCHED}
    assert count(job.state()) == before + writers * each


def run(name, root):
    job = getattr(jobs, name)()
    (root / "start").mkdir(parents=True)
    os.chdir(root / "start")
    job.prepare()
    thorough = "SCENEPROOF_SEEDS" in os.environ
    at_every_write(job, root, 7 if name == "Making" and not thorough else 1)
    if name == "Step":
        job.actions = [{"type": "Translate", "args": ["crate", "x", 0.1]}]
        all_at_once(job, lambda state: len(state[0]))
        assert jobs.open_world(jobs.WORLD).show().objects[0].center[0] == 2.2
    elif name == "Decision":
        all_at_once(job, lambda state: len(state[0]))
    elif name in ("Spending", "Recording"):
        all_at_once(job, len, each=20)


if __name__ == "__main__":
    draw_once()
    for name in sys.argv[2:]:
        print(name, flush=True)
        run(name, Path(sys.argv[1], name))
