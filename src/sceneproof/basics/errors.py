"""The errors that end a call with a message, not with a traceback."""

import copyreg
import os
import traceback
from typing import Any


class InputError(Exception):
    """The call, the contract or a file that it names is wrong. The text gives cause and fix."""

    def __reduce__(self) -> tuple[Any, ...]:
        """It crosses to another process with its type and fields, whatever `__init__` takes."""
        return copyreg.__newobj__, (type(self), *self.args), vars(self)  # type: ignore[attr-defined]


class LimitError(InputError):
    """The input is past one of the stated limits."""


class WriteError(InputError):
    """A file could not be written. The scene and its producer are not at fault."""


def unusable(error: OSError) -> str:
    """The message for an `OSError` that no caller has described more exactly."""
    return f"{error.filename or 'a file'} cannot be used: {error.strerror or error}."


def internal_error(error: Exception) -> InputError:
    """What a user is told of a bug in Sceneproof. SCENEPROOF_DEBUG also prints its traceback."""
    if os.environ.get("SCENEPROOF_DEBUG"):
        traceback.print_exception(error)
    return InputError(
        f"Sceneproof crashed with {type(error).__name__}. "
        "Run it again with SCENEPROOF_DEBUG=1, and report what that prints."
    )
