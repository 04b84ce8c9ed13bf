"""Answering with a file that a person or a model made, so that it cannot run as a page."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from tools.core.attached import Attached
from tools.core.text import storable

# An SVG can hold a script. In an <img> none runs, and opened by itself it is only downloaded.
_NEVER_A_PAGE = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def download(data: bytes, media_type: str, name: str, *, inline: bool = False) -> HttpResponse:
    name = storable(" ".join(name.split()))
    disposition = {"Content-Disposition": content_disposition_header(not inline, name) or ""}
    return HttpResponse(data, media_type, headers=_NEVER_A_PAGE | disposition)


def attachment(file: Attached, data: bytes, *, inline: bool = False) -> HttpResponse:
    """Whatever its name says, it is a PNG, a JPEG or plain text."""
    media_type = file.media_type if file.is_image else f"{file.media_type}; charset=utf-8"
    return download(data, media_type, file.name, inline=inline)
