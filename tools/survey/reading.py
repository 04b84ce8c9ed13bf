"""Reading a file for the survey, which opens no card."""

from contextlib import suppress
from pathlib import Path

from tools.context import Context
from tools.core.encoding import decode
from tools.workspace.paths import Zone

_LARGEST = 1_000_000


def read_unasked(context: Context, name: str) -> str:
    """A file's redacted text, or nothing if `read_file` would need a card to read it."""
    place = context.workspace_paths.locate(name)
    return text_of(context, place.path) if place.zone is Zone.WORKSPACE and not place.secret else ""


def text_of(context: Context, path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                data = file.read(_LARGEST)
                is_cut = bool(file.read(1))
            document = decode(data.rpartition(b"\n")[0] if is_cut else data)
            text = context.redactor.redact(document.text).replace("\r\n", "\n") if document else ""
            return f"{text}\n[The rest of this file was cut.]" if is_cut else text.strip()
    return ""
