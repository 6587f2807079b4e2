"""The text that both IFC and STEP are written in, ISO 10303-21."""

import re

from sceneproof.basics.files import decoded
from sceneproof.scene.conversion.source import MalformedFileError, UnsupportedFileError

_COMMENTS = r"(?:\s|/\*.*?\*/)*+"
_START = re.compile(rf"{_COMMENTS}ISO-10303-21\s*;", re.DOTALL)
_SCHEMA = re.compile(rf"FILE_SCHEMA\s*\({_COMMENTS}\({_COMMENTS}'([^']*)'", re.DOTALL)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def read_exchange_file(data: bytes, name: str, is_ifc: bool) -> str:
    """Its text, in ASCII. The parsers would take a file that is cut short for a smaller model."""
    text = data.decode() if data.isascii() else decoded(data, name).removeprefix("\ufeff")
    if not _START.match(text):
        kind = "IFC" if is_ifc else "STEP"
        raise MalformedFileError(f"it is not {kind} text, which starts with ISO-10303-21")
    end = text.rfind("END-ISO-10303-21")
    if end < 0 or not (schema := _SCHEMA.search(text)):
        raise MalformedFileError("it is cut short" if end < 0 else "its header has no FILE_SCHEMA")
    if text.find("END-ISO-10303-21;") not in (end, -1):
        raise MalformedFileError("it holds more than one file")
    if schema[1].upper().startswith("IFC") != is_ifc:
        holds, suffix = ("STEP", ".stp") if is_ifc else ("IFC", ".ifc")
        raise UnsupportedFileError(f"holds {holds}, by its header. Give it the suffix {suffix}.")
    return _NOT_ASCII.sub(_escaped, text)


def _escaped(letter: re.Match[str]) -> str:
    """Exporters write accents as they are, though the standard asks for this."""
    code = ord(letter[0])
    return f"\\X2\\{code:04X}\\X0\\" if code <= 0xFFFF else f"\\X4\\{code:08X}\\X0\\"
