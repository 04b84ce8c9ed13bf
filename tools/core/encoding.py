"""Reading a file as text in such a way that it can be written back byte for byte."""

import codecs
import re
from dataclasses import dataclass

# The detector chooses among these. Each further code page makes it misread more short files.
_LIKELY_ENCODINGS = [
    *("utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "cp1253", "cp1255", "cp932", "gb18030", "big5", "cp949"),
]
_BYTE_ORDER_MARK = "\ufeff"
# A file that is not plain UTF-8 is binary if it has one of these characters near its start.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x06\x0e-\x19]")
_START = 64 * 1024


@dataclass(frozen=True)
class TextFile:
    """A text file: its characters, line endings included, and how they were stored."""

    text: str
    encoding: str = "utf-8"
    mark: bytes = b""
    # Some encodings have two codes for one character, and only one of them is ever written.
    round_trips: bool = True

    @property
    def newline(self) -> str:
        """The line ending that most lines have."""
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError if the file's encoding cannot hold the text."""
        return self.mark + text.encode(self.encoding, "surrogateescape")


def decode(data: bytes) -> TextFile | None:
    """The text in `data`, or None if it is binary. Bytes that do not decode are kept as escapes."""
    is_utf8 = _is_utf8(data)
    encoding = "utf-8" if is_utf8 else _detect(data)
    text = data.decode(encoding, "surrogateescape")
    if not is_utf8 and _CONTROL_CHARACTER.search(text, 0, _START):
        return None
    mark = _BYTE_ORDER_MARK.encode(encoding) if text.startswith(_BYTE_ORDER_MARK) else b""
    round_trips = text.encode(encoding, "surrogateescape") == data
    return TextFile(text.removeprefix(_BYTE_ORDER_MARK), encoding, mark, round_trips)


def _is_utf8(data: bytes) -> bool:
    """Valid UTF-8 is never left to the detector, which takes "✓ ok" for Windows-1251.

    A NUL is valid UTF-8 too, but it is a sign of UTF-16 or of a binary file.
    """
    try:
        return "\0" not in data.decode()[:_START]
    except UnicodeDecodeError:
        return False


def _could_be_unmarked_utf16(data: bytes) -> bool:
    """Almost any few bytes decode as UTF-16, so it is believed only if most characters are Latin.

    Each of those has one NUL among its two bytes.
    """
    characters = len(data) // 2
    return characters > 1 and data.count(0) > characters / 2


def _detect(data: bytes) -> str:
    """The name of the codec that charset-normalizer finds, or UTF-8 if it finds none."""
    from charset_normalizer import from_bytes  # slow to import, and most files never need it

    excluded = [] if _could_be_unmarked_utf16(data) else ["utf_16_le", "utf_16_be"]
    matches = from_bytes(data, cp_isolation=_LIKELY_ENCODINGS, cp_exclusion=excluded)
    # Not simply `best()`, which takes "Ação" for Russian and a lone "©" for Japanese.
    if any("cp1252" in match.could_be_from_charset for match in matches):
        return "cp1252"
    match = matches.best()
    if match is None:
        return "utf-8"
    if match.encoding in ("utf_16", "utf_32"):
        # These two codecs would write this machine's byte order, and not the file's.
        order = "le" if data.startswith(codecs.BOM_LE) else "be"
        return codecs.lookup(f"{match.encoding}_{order}").name
    return codecs.lookup(match.encoding).name
