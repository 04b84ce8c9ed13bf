"""Keeping the head and the tail of a command's output, in constant memory."""

from tools.core.text import from_terminal
from tools.secrets.redaction import Redactor

OUTPUT_LIMIT = 1_000_000
# Room is left for the lines that say what was cut and how the command ended.
_HALF = OUTPUT_LIMIT // 2 - 2000
_LIVE = 8000


class Output:
    def __init__(self, redactor: Redactor) -> None:
        self.redactor = redactor
        self.head = bytearray()
        self.tail = bytearray()
        self.total = 0

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        room = _HALF - len(self.head)
        self.head += chunk[:room]
        self.tail += chunk[room:]
        del self.tail[:-_HALF]

    def latest(self) -> str:
        recent = (self.head[-_LIVE:] + self.tail[-_LIVE:])[-_LIVE:]
        return self.redactor.redact_fragment(from_terminal(bytes(recent)))

    def text(self) -> str:
        cut = self.total - len(self.head) - len(self.tail)
        if not cut:
            return self.redactor.redact(from_terminal(bytes(self.head + self.tail)))
        head, tail = (
            self.redactor.redact_fragment(from_terminal(bytes(end)))
            for end in (self.head, self.tail)
        )
        return _join(head, cut, tail)


def cap(text: str, limit: int) -> str:
    """At most `limit` bytes of text that is already redacted."""
    data = text.encode()
    if len(data) <= limit:
        return text
    half = limit // 2 - 100
    head, tail = (end.decode(errors="ignore") for end in (data[:half], data[-half:]))
    return _join(head, len(data) - 2 * half, tail)


def _join(head: str, cut: int, tail: str) -> str:
    return f"{head}\n[… {cut:,} bytes of output cut …]\n{tail}"
