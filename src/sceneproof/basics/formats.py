"""The version that every stored record carries, and reading one back."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from sceneproof.basics.errors import InputError

FORMAT = 1
_Record = TypeVar("_Record", bound=BaseModel)


def refuse_newer(data: object, name: object, newest: int = FORMAT) -> None:
    """Call it before validating a record, so that a later format is not called damaged."""
    version = data.get("sceneproof") if isinstance(data, dict) else None
    if isinstance(version, int) and version > newest:
        raise InputError(f"{name} is of format {version}. Upgrade Sceneproof.")


def read_record(path: Path, model: type[_Record], fix: str, newest: int = FORMAT) -> _Record:
    """Read a JSON record. `fix` tells the user what to do if it is missing or damaged."""
    try:
        data = json.loads(path.read_bytes())  # JSON is Unicode, so its encoding is never guessed.
        refuse_newer(data, path, newest)
        return model.model_validate(data)
    except FileNotFoundError as error:
        raise InputError(f"{path} is missing. {fix}.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except ValidationError as error:
        place = "/".join(map(str, error.errors()[0]["loc"])) or "its top"
        raise InputError(f"{path} is damaged at {place}. {fix}.") from error
    except (ValueError, RecursionError) as error:
        line = f" on line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"{path} is damaged{line}. {fix}.") from error
