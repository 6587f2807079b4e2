"""`sceneproof` and `check-3d`. Nothing heavy is imported until a command runs."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from functools import partial

from cyclopts import App, CycloptsError, Parameter

from sceneproof.basics.errors import InputError, internal_error, unusable
from sceneproof.basics.statuses import Verdict
from sceneproof.cli import console
from sceneproof.cli.check import check, check_candidate
from sceneproof.cli.console import print_document, print_error

_INTERRUPTED = 130
_COMMANDS = {
    "inspect": ("show:inspect", "Show a scene's paths, sizes, materials and motion."),
    "world": ("world:app", "Build a scene by acting and looking."),
    "shots": ("shots:app", "Direct a storyboard over a world."),
    "checks": ("show:checks", "List the installed checks."),
    "build": ("build:build", "Have a vision model build a scene."),
    "make": ("build:make", "Build, check and repair until it is accepted."),
    "mcp": ("build:mcp", "Offer building and checking to an assistant."),
    "render": ("show:render", "Draw a scene, with no GPU or display."),
    "draft": ("contracts:draft", "Write a starter contract from a good scene."),
    "prepare": ("contracts:prepare", "Have a model propose a contract from a brief."),
    "audit": ("contracts:audit", "Ask about what nobody declared."),
    "approve": (
        "review:approve",
        "Show a contract's scope, and record that its owner approves it.",
    ),
    "submit": ("review:submit", "Hand in pictures rendered elsewhere, or files of evidence."),
    "import": ("review:import_results", "Import an outside engine's results as evidence."),
    "triage": ("review:triage", "Have a model sort the producer's declared choices by risk."),
    "decide": ("review:decide", "Record a person's answer to a question."),
    "batch": ("check:batch", "Check many scenes, here or on a cluster."),
    "probe": ("contracts:probe", "Plant faults to see what a contract notices."),
    "schema": ("show:schema", "Print a JSON Schema for editors."),
}
"""Where each command is in this package, and its line in --help. It is imported when used."""
_START_THEIR_OWN_WORKERS = {"check.check", "check.check_candidate", "check.batch", "build.mcp"}


def _version() -> str:
    from importlib import metadata

    return metadata.version("sceneproof")


def _new_app(name: str, about: str | None = None) -> App:
    return App(
        name=name,
        help=about,
        version=_version,
        default_parameter=Parameter(negative=(), show_default=False),
    )


app = _new_app("sceneproof", "Check an OpenUSD scene against what its owner agreed to.")
app.command(check)
for _name, (_target, _help) in _COMMANDS.items():
    app.command(f"sceneproof.cli.{_target}", name=_name, help=_help)
check_3d_app = _new_app("check-3d")
check_3d_app.default(check_candidate)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `sceneproof`. Given `arguments`, as by a test, it stays in the calling process."""
    return _dispatch(app, arguments)


def check_3d(arguments: Sequence[str] | None = None) -> int:
    return _dispatch(check_3d_app, arguments)


def _dispatch(program: App, arguments: Sequence[str] | None) -> int:
    """Run a command, and turn every error into one line and an exit code."""
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    if arguments is None:
        console.isolating = os.name == "posix"  # A worker needs its signals and descriptors.
        # BLAS's idle threads spin after each product, which can cost more than all our work.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
        atexit.register(gc.freeze)  # Or Python spends a third of a second on what is about to go.
    try:
        # With no arguments the help is shown, but a script must not take that for an ACCEPT.
        code = _run(program, tokens or ["--help"])
        sys.stdout.flush()
        return code if tokens else Verdict.ERROR.exit_code
    except CycloptsError as error:
        called = " ".join([program.name[0], *(error.command_chain or ())])
        cause = f"{' '.join(str(error).split())} See `{called} --help`."
    except InputError as error:
        cause = str(error)
    except KeyboardInterrupt:
        print_error("interrupted.")
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Verdict.ERROR.exit_code
    except OSError as error:
        cause = unusable(error)
    except Exception as error:
        cause = str(internal_error(error))
    print_error(cause)
    if "--json" in tokens:
        from sceneproof.acceptance.result import refusal

        print_document(refusal(cause).model_dump_json(indent=2))
    return Verdict.ERROR.exit_code


def _run(program: App, tokens: list[str]) -> int:
    command, given, _ = program.parse_args(tokens, exit_on_error=False, print_error=False)
    call = partial(command, *given.args, **given.kwargs)
    name = f"{command.__module__}.{command.__name__}".removeprefix("sceneproof.cli.")
    if name in _START_THEIR_OWN_WORKERS or name.startswith("cyclopts"):  # --help or --version.
        return int(call() or 0)
    return console.run_isolated(call)
