"""The images in a change set that a browser may be given."""

import re
from dataclasses import dataclass

from tools.changes.model import Entry, Kind
from tools.changes.secrecy import Secrecy
from tools.core.blobs import Blobs

_LARGEST = 10_000_000
_NAME = re.compile(r"\.(png|jpe?g|gif|webp|avif|bmp|ico|svg)\Z", re.IGNORECASE)
# A file is known by how it starts, since anything can be given the name of an image.
_STARTS = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/x-icon": rb"\0\0\x01\0",
    "image/svg+xml": rb".{0,2000}?<svg[\s>]",
}


@dataclass(frozen=True)
class Image:
    data: bytes
    media_type: str


def is_named_like_one(path: str) -> bool:
    return bool(_NAME.search(path))


def media_type(entry: Entry | None, blobs: Blobs) -> str:
    """Empty unless the entry is an image that is small enough to show."""
    if not entry or entry.kind is not Kind.FILE or not entry.restorable or entry.size > _LARGEST:
        return ""
    with blobs.path(entry.content).open("rb") as file:
        start = file.read(2010)
    return next((name for name, mark in _STARTS.items() if re.match(mark, start, re.DOTALL)), "")


def read(path: str, entry: Entry | None, blobs: Blobs, secrecy: Secrecy) -> Image | None:
    """None for what is no image, and for an image that is or holds a secret."""
    kind = media_type(entry, blobs)
    if not entry or not kind:
        return None
    data = blobs.read(entry.content)
    return None if secrecy.objection(path, entry, data) else Image(data, kind)
