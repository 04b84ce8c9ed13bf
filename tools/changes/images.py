"""The images in a change set that a browser may be given."""

import re

from tools.changes.model import Entry, Kind
from tools.changes.secrecy import Secrecy
from tools.core.blobs import Blobs
from tools.core.images import START, Image, media_type_of

_LARGEST = 10_000_000
_NAME = re.compile(r"\.(png|jpe?g|gif|webp|avif|bmp|ico|svg)\Z", re.IGNORECASE)


def is_named_like_one(path: str) -> bool:
    return bool(_NAME.search(path))


def media_type(entry: Entry | None, blobs: Blobs) -> str:
    """Empty unless the entry is an image that is small enough to show."""
    if not entry or entry.kind is not Kind.FILE or not entry.restorable or entry.size > _LARGEST:
        return ""
    with blobs.path(entry.content).open("rb") as file:
        return media_type_of(file.read(START))


def read(path: str, entry: Entry | None, blobs: Blobs, secrecy: Secrecy) -> Image | None:
    """None for what is no image, and for an image that is or holds a secret."""
    kind = media_type(entry, blobs)
    if not entry or not kind:
        return None
    data = blobs.read(entry.content)
    return None if secrecy.objection(path, entry, data) else Image(data, kind)
