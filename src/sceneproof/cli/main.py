"""`sceneproof` and `check-3d`. Nothing heavy is imported until a command runs."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from sceneproof.basics.errors import InputError, unusable
from sceneproof.basics.statuses import Verdict
from sceneproof.cli import supervision
from sceneproof.cli.check import check, check_candidate
from sceneproof.cli.console import print_document, print_error
from sceneproof.cli.inspect import inspect

_INTERRUPTED = 130


def _version() -> str:
    from importlib import metadata

    return metadata.version("sceneproof")


def _new_app(name: str, about: str | None = None) -> App:
    return App(
        name=name,
        help=about,
        version=_version,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
    )


app = _new_app("sceneproof", "Check an OpenUSD scene against what its owner agreed to.")
check_3d_app = _new_app("check-3d")


check_3d_app.default(check_candidate)
app.command(check)
app.command(inspect)
app.command("sceneproof.cli.world:app", name="world", help="Build a scene by acting and looking.")
app.command("sceneproof.cli.shots:app", name="shots", help="Direct a storyboard over a world.")
app.command("sceneproof.cli.checks:checks", name="checks", help="List the installed checks.")
app.command("sceneproof.cli.build:build", name="build", help="Have a vision model build a scene.")
app.command(
    "sceneproof.cli.make:make", name="make", help="Build, check and repair until it is accepted."
)
app.command(
    "sceneproof.cli.mcp:mcp", name="mcp", help="Offer building and checking to an assistant."
)
app.command(
    "sceneproof.cli.render:render", name="render", help="Draw a scene, with no GPU or display."
)
app.command(
    "sceneproof.cli.prepare:draft", name="draft", help="Write a starter contract from a good scene."
)
app.command(
    "sceneproof.cli.prepare:prepare",
    name="prepare",
    help="Have a model propose a contract from a brief.",
)
app.command("sceneproof.cli.prepare:audit", name="audit", help="Ask about what nobody declared.")
app.command(
    "sceneproof.cli.review:approve",
    name="approve",
    help="Show a contract's scope, and record that its owner approves it.",
)
app.command(
    "sceneproof.cli.review:submit",
    name="submit",
    help="Hand in pictures rendered elsewhere, or files of evidence.",
)
app.command(
    "sceneproof.cli.review:import_results",
    name="import",
    help="Import an outside engine's results as evidence.",
)
app.command(
    "sceneproof.cli.triage:triage",
    name="triage",
    help="Have a model sort the producer's declared choices by risk.",
)
app.command(
    "sceneproof.cli.review:decide", name="decide", help="Record a person's answer to a question."
)
app.command(
    "sceneproof.cli.batch:batch", name="batch", help="Check many scenes, here or on a cluster."
)
app.command(
    "sceneproof.cli.probe:probe", name="probe", help="Plant faults to see what a contract notices."
)
app.command("sceneproof.cli.schema:schema", name="schema", help="Print a JSON Schema for editors.")


def _dispatch(command: App, arguments: Sequence[str] | None) -> int:
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    if arguments is None:
        supervision.allow()
        atexit.register(gc.freeze)  # Or Python spends a third of a second on what is about to go.
    try:
        # With no arguments the help is shown, but a script must not take that for an ACCEPT.
        code = command(tokens or ["--help"], exit_on_error=False, print_error=False)
        sys.stdout.flush()
        return int(code or 0) if tokens else Verdict.ERROR.exit_code
    except CycloptsError as error:
        called = " ".join([command.name[0], *(error.command_chain or ())])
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
        if os.environ.get("SCENEPROOF_DEBUG"):
            raise
        cause = (
            f"Sceneproof crashed with {type(error).__name__}. "
            "Run it again with SCENEPROOF_DEBUG=1, and report what that prints."
        )
    print_error(cause)
    if "--json" in tokens:
        from sceneproof.acceptance.result import refusal

        print_document(refusal(cause).model_dump_json(indent=2))
    return Verdict.ERROR.exit_code


def main(arguments: Sequence[str] | None = None) -> int:
    return _dispatch(app, arguments)


def check_3d(arguments: Sequence[str] | None = None) -> int:
    return _dispatch(check_3d_app, arguments)
