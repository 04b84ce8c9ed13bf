"""Attachments and tools' images, as a model gets them.

What is sent depends only on the files, the room and the model, so every request has the same words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from runs.data import storage
from runs.planners.model.request import NO_ROOM, Picture, paragraphs, size_of
from tools.core.attached import Attached

GONE = "It is no longer stored."
_BLIND = "You cannot see images. If it matters, say so, and ask what it shows."
_LONGEST_TEXT = 120_000
_AROUND_A_TEXT = 300  # bytes for its tags and for the note on a cut, without its name
_WARNINGS = {
    _BLIND: "The model cannot see images, so it was only told that {} is attached.",
    NO_ROOM: "The model's context has no room for {}, so it was only told that it is attached.",
}
_CUT = (
    "{} is too long for the model's context, so the model got its beginning and its end. "
    "It can read or search the rest."
)


@dataclass(frozen=True)
class Enclosure:
    """The files that go with a goal, or with the messages of one turn."""

    text: str
    pictures: Sequence[Picture]
    warnings: Sequence[str]  # for the operator

    @classmethod
    def of(cls, files: Sequence[Attached], pictures: Sequence[Picture], room: int) -> "Enclosure":
        """The texts share the room that the pictures leave. A short one passes its share on."""
        warnings = [_WARNINGS[p.left_out].format(p.file.name) for p in pictures if p.left_out]
        room -= sum(picture.size for picture in pictures)
        texts = sorted((file for file in files if not file.is_image), key=lambda file: file.size)
        quoted = {}
        for place, file in enumerate(texts):
            share = room // (len(texts) - place) - _AROUND_A_TEXT - size_of(file.name)
            share = max(min(share, _LONGEST_TEXT), 0)
            quoted[file] = _quoted(file, share)
            room -= size_of(quoted[file])
            warnings += [_CUT.format(file.name)] if file.size > share else []
        return cls(paragraphs(*(quoted.get(file, "") for file in files)), pictures, warnings)

    @property
    def size(self) -> int:
        return len(self.text.encode()) + sum(picture.size for picture in self.pictures)


def pictures_in(files: Sequence[Attached], room: int, *, sees: bool) -> list[Picture]:
    """Return the images among `files`. The model is only told of those past the room."""
    pictures = []
    for file in (file for file in files if file.is_image):
        picture = Picture(file, "" if sees else _BLIND)
        if sees and picture.size > room:
            picture = Picture(file, NO_ROOM)
        room -= picture.size
        pictures.append(picture)
    return pictures


def pictures_of_a_prompt(files: Sequence[Attached], room: int, *, sees: bool) -> list[Picture]:
    """`room` is that of the whole request."""
    return pictures_in(files, room // 5, sees=sees)


def with_names(text: str, files: Sequence[Attached]) -> str:
    """Name the files of a text that is only recalled, so that a model can open them again."""
    names = ", ".join(f"{file.name} as {file.path}" for file in files)
    return f"{text} [Attached: {names}]".strip() if files else text


@lru_cache(maxsize=64)
def _quoted(file: Attached, size: int) -> str:
    try:
        data = storage.blobs().read(file.content)
    except FileNotFoundError:
        data, size = GONE.encode(), len(GONE)
    text = data.decode() if len(data) <= size else _ends_of(data, size // 2, file.path)
    return f"<attachment path={file.path!r} name={file.name!r}>\n{text.rstrip()}\n</attachment>"


def _ends_of(data: bytes, size: int, path: str) -> str:
    """Keep about `size` bytes of each end, in whole lines unless a line is longer than that."""
    head = data.rfind(b"\n", 0, size) + 1 or size
    tail = data.find(b"\n", len(data) - size, -1) + 1 or len(data) - size
    first, last = (data.count(b"\n", 0, end) + 1 for end in (head, tail - 1))
    note = f"[Lines {first} to {last} are cut. Use read_file or search on the path {path}.]"
    start, end = (part.decode(errors="ignore") for part in (data[:head], data[tail:]))
    return f"{start.rstrip()}\n{note}\n{end}"
