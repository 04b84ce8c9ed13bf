"""Telling an image by its content, and scaling it to what every model's provider accepts."""

import io
import re
import warnings
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from tools.core.allowance import Checkpoint, TooComplex, never_stop
from tools.core.errors import ToolError
from tools.core.isolation import isolated

if TYPE_CHECKING:
    from PIL import Image as Pillow

SVG = "image/svg+xml"
START = 2010  # the bytes that `media_type_of` needs
# A file is known by how it starts, since anything can be given the name of an image.
_STARTS = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/x-icon": rb"\0\0\x01\0",
    SVG: rb".{0,2000}?<svg[\s>]",
}
_READ = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "ICO")
_LONGEST_SIDE = 1568  # Anthropic scales a larger image down itself
_LARGEST = 500_000  # bytes. An image is sent again with every request
_SECONDS = 20
_TOO_LARGE = "has too many pixels. Scale it down first."


@dataclass(frozen=True)
class Image:
    data: bytes
    media_type: str
    width: int = 0  # 0 unless it comes from `scaled`
    height: int = 0


def media_type_of(data: bytes) -> str:
    """Empty unless the data begins as an image that browsers can show."""
    start = data[:START]
    return next((name for name, mark in _STARTS.items() if re.match(mark, start, re.DOTALL)), "")


def is_raster(data: bytes) -> bool:
    return media_type_of(data) not in ("", SVG)


def scaled(name: str, data: bytes, checkpoint: Checkpoint = never_stop) -> Image:
    """Return a small PNG or JPEG of an image, without its metadata. Raises ToolError."""
    try:
        return isolated(partial(_scale, name, data), _SECONDS, checkpoint)
    except TooComplex:
        raise ToolError(f"{name} {_TOO_LARGE}") from None


def _scale(name: str, data: bytes) -> Image:
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", Pillow.DecompressionBombWarning)
            opened = Pillow.open(io.BytesIO(data), formats=_READ)
            image = _in_colour(ImageOps.exif_transpose(opened))
    except (Pillow.DecompressionBombError, Pillow.DecompressionBombWarning):
        raise ToolError(f"{name} {_TOO_LARGE}") from None
    except (OSError, SyntaxError, ValueError):  # Pillow raises all three for a broken file
        raise ToolError(
            f"{name} is binary, and is no image that can be read. It may be damaged."
        ) from None
    is_small = max(image.size) <= _LONGEST_SIDE and len(data) <= _LARGEST
    if is_small and _is_plain(opened):
        return Image(data, media_type_of(data), *image.size)
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Pillow.Resampling.LANCZOS)
    image.info.clear()
    # PNG keeps the text of a screenshot sharp. A photo does not fit as one.
    found = _save(image, "JPEG" if opened.format in ("JPEG", "MPO") else "PNG")
    while len(found.data) > _LARGEST:
        if found.media_type == "image/jpeg":
            image.thumbnail((max(image.size) * 4 // 5,) * 2, Pillow.Resampling.LANCZOS)
        found = _save(image, "JPEG")
    return found


def _is_plain(image: "Pillow.Image") -> bool:
    """Whether every provider reads it as it is, and it has no metadata, such as a place."""
    about_pixels = all(key == "dpi" or str(key).startswith("jfif") for key in image.info)
    return image.format in ("PNG", "JPEG") and image.mode in ("RGB", "L") and about_pixels


def _in_colour(image: "Pillow.Image") -> "Pillow.Image":
    """Put it on white, because some providers show what is transparent as black."""
    from PIL import Image as Pillow

    if image.mode.startswith("I;16"):  # converting would clip these values, not scale them
        image = image.point(lambda value: value / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    white, image = Pillow.new("RGB", image.size, "white"), image.convert("RGBA")
    white.paste(image, mask=image)
    return white


def _save(image: "Pillow.Image", format: str) -> Image:
    file = io.BytesIO()
    image.save(file, format, quality=85)
    return Image(file.getvalue(), f"image/{format.lower()}", *image.size)
