"""Reading a file as text in such a way that it can be written back byte for byte."""

import codecs
import re
from dataclasses import dataclass

# UTF-32's marks begin like UTF-16's, so they are tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 64 * 1024


@dataclass(frozen=True)
class TextFile:
    """A text file: its characters, line endings included, and how they were stored."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def newline(self) -> str:
        """The line ending that most lines have."""
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError if the file's encoding cannot hold the text."""
        errors = "surrogateescape" if self.encoding == "utf-8" else "strict"
        return self.mark + text.encode(self.encoding, errors)


def decode(data: bytes) -> TextFile | None:
    """The text in `data`, or None if it is binary. `encode(text)` gives `data` again."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return _exactly(data, encoding, mark)
    if b"\0" in data[:_SAMPLE]:
        return _unmarked_utf16(data)
    try:
        return TextFile(data.decode())
    except UnicodeDecodeError:
        return _legacy(data)


def _exactly(data: bytes, encoding: str, mark: bytes = b"") -> TextFile | None:
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    try:
        document = TextFile(data[len(mark) :].decode(encoding, errors), encoding, mark)
        return document if document.encode(document.text) == data else None
    except UnicodeError:
        return None


def _unmarked_utf16(data: bytes) -> TextFile | None:
    sample = data[:_SAMPLE]
    for encoding, high_bytes in (("utf-16-le", sample[1::2]), ("utf-16-be", sample[::2])):
        if high_bytes.count(0) * 2 > len(high_bytes) > 1:
            document = _exactly(data, encoding)
            if document and "".join(document.text[:_SAMPLE].split()).isprintable():
                return document
    return None


def _legacy(data: bytes) -> TextFile | None:
    sample = data[:_SAMPLE]
    if sum(byte < 9 or 13 < byte < 27 for byte in sample) * 20 > len(sample):
        return None
    if not sample.decode(errors="ignore").isascii() and _mostly_utf8(sample):
        return _exactly(data, "utf-8")
    guesses = ["cp1252", "latin-1"]
    # Western text has an accent here and there, which detectors misjudge in short files.
    # Other scripts come in longer runs of high bytes, and those they tell well.
    high = sum(byte > 127 for byte in sample)
    if sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample))) * 3 >= high:
        from charset_normalizer import from_bytes

        guesses[:0] = [match.encoding for match in from_bytes(data) if "utf" not in match.encoding]
    return next(filter(None, (_exactly(data, guess) for guess in guesses)), None)


def _mostly_utf8(sample: bytes) -> bool:
    text = sample.decode(errors="replace")
    broken = text.count("\ufffd")
    return sum(not character.isascii() for character in text) >= 2 * broken
