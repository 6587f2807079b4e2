"""The tools that read a saved scene. Their docstrings are what a client's model is told."""

import io
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Image
from pydantic import Field
from rich.console import Console

from sceneproof.basics.errors import InputError
from sceneproof.basics.limits import VARIABLE
from sceneproof.inspection.inspect import inspect_scene
from sceneproof.inspection.terminal import print_inspection
from sceneproof.report.terminal import print_summary
from sceneproof.server.root import Root
from sceneproof.workflows import checking, rendering
from sceneproof.workflows.options import RenderOptions

Scene = Annotated[str, Field(description="A USD file, or a glTF, OBJ, STL, IFC or STEP one.")]
BundleRoot = Annotated[
    str | None,
    Field(description="The folder that holds every file of the scene; by default the scene's."),
]
AsJson = Annotated[bool, Field(description="Give the whole JSON document, not the summary.")]

_LONGEST_SIDE = 2048
_ARGUMENTS = {"from": "view", "json": "as_json", "bundle-root": "bundle_root"}
_FLAG = re.compile(
    r"(?<![\w-])--(from|json|bundle-root|of|at|size|ghost|highlight|baseline|out|prompt)\b"
)
_COMMAND_ONLY_FLAGS = {
    "--limit": f"No tool takes --limit: its value goes in {VARIABLE}, in the server's environment.",
    "--allow-root": "No tool takes --allow-root.",
}


def as_arguments(text: str) -> str:
    """Messages name the command's flags. Give a tool's argument for each, or say there is none."""
    notes = [note for flag, note in _COMMAND_ONLY_FLAGS.items() if flag in text]
    renamed = _FLAG.sub(lambda flag: f"`{_ARGUMENTS.get(flag[1], flag[1])}`", text)
    return "\n".join([renamed, *notes])


class CheckerTools:
    def __init__(self, root: Root) -> None:
        self._root = root

    def check(
        self,
        scene: Scene,
        contract: Annotated[
            str | None, Field(description="YAML or JSON. Without it only the delivery rules run.")
        ] = None,
        baseline: Annotated[str | None, Field(description="The scene before an edit.")] = None,
        bundle_root: BundleRoot = None,
        out: Annotated[
            str | None, Field(description="A new folder for result.json and report.html.")
        ] = None,
        as_json: AsJson = False,
    ) -> str:
        """Measure a saved USD scene against a contract. Gives ACCEPT, REJECT or NEEDS_REVIEW
        (UNSCOPED with no contract), and for each open point what is wrong and whose move it is.
        Only a person can approve a contract or settle a question for review."""
        root = self._root
        options = checking.CheckOptions(
            root.path(scene, "scene"),
            contract=None if contract is None else root.contract(contract),
            baseline=root.optional(baseline, "baseline"),
            bundle_root=root.optional(bundle_root, "bundle root"),
            out=None if out is None else root.new_folder(out, "output folder"),
        )
        result = checking.run(options)
        if result.error is not None:
            raise InputError(result.error)
        if as_json:
            return result.model_dump_json()
        report = f"\nReport: {options.out / 'report.html'}" if options.out else ""
        return self._printed(partial(print_summary, result)) + root.shortened(report)

    def inspect(
        self,
        scene: Scene,
        select: Annotated[
            str | None, Field(description="A USD path expression to try, like /World/Chair_*.")
        ] = None,
        bundle_root: BundleRoot = None,
        as_json: AsJson = False,
    ) -> str:
        """List a USD scene's paths, sizes in metres, materials and motion, or show what a
        selection matches."""
        path = self._root.path(scene, "scene")
        inspection = inspect_scene(path, self._root.optional(bundle_root, "bundle root"), select)
        if as_json:
            return inspection.model_dump_json()
        return self._printed(partial(print_inspection, inspection))

    def render(
        self,
        scene: Scene,
        of: Annotated[str | None, Field(description="What to frame: a path expression.")] = None,
        view: Annotated[
            str,
            Field(description="iso, front, rear, left, right, top, bottom, or a camera's path."),
        ] = "iso",
        at: Annotated[float, Field(description="The moment, in seconds.")] = 0,
        size: Annotated[str, Field(description=f"Pixels, {_LONGEST_SIDE} at most.")] = "1280x720",
        labels: Annotated[bool, Field(description="Add names, axes and a grid.")] = False,
        highlight: Annotated[
            str | None, Field(description="What to mark in red: a path expression.")
        ] = None,
        ghost: Annotated[bool, Field(description="See through whatever hides `of`.")] = False,
        bundle_root: BundleRoot = None,
    ) -> list[str | Image]:
        """Draw a USD scene, and give the image. No file is left."""
        if any(int(side) > _LONGEST_SIDE for side in re.findall(r"\d{1,9}", size)):
            raise InputError(f"`size` may be {_LONGEST_SIDE} pixels a side at most.")
        path = self._root.path(scene, "scene")
        bundle = self._root.optional(bundle_root, "bundle root")
        with tempfile.TemporaryDirectory(prefix="sceneproof-") as folder:
            options = RenderOptions(
                out=Path(folder, "view.png"), bundle_root=bundle, of=of, from_=view, at=f"{at:f}",
                size=size, labels=labels, highlight=highlight, ghost=ghost,
            )  # fmt: skip
            notes = rendering.run(path, options).notes
            image = Image(data=options.out.read_bytes(), format="png")
        return [image, *(self._root.shortened(as_arguments(note)) for note in notes)]

    def _printed(self, show: Callable[[Console], None]) -> str:
        text = io.StringIO()
        show(Console(file=text, width=200, color_system=None, force_terminal=False))
        return self._root.shortened(as_arguments(text.getvalue()))
