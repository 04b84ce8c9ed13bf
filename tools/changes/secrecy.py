"""Telling which files of a change set may be handed out as they are, without redaction."""

from contextlib import suppress

from tools.changes.model import ChangeSet, Entry, Kind
from tools.changes.previewing import secrets_in
from tools.context import Context
from tools.core.blobs import hash_file
from tools.core.encoding import decode
from tools.secrets.redaction import Redactor

_LARGEST_DECODED = 2_000_000


class Secrecy:
    """Knows the workspace's secrets, and those on either side of the changes."""

    def __init__(self, changes: ChangeSet, context: Context) -> None:
        self._is_secret = context.workspace_paths.is_secret
        self._redactor = context.redactor.including(secrets_in(changes, context))
        # A binary key has no values to look for, so a copy of it is known by its hash.
        self._secret_contents = {
            entry.content
            for change in changes.changes
            if change.role.listed and self._is_secret(change.path)
            for entry in (change.before, change.after)
            if entry and entry.kind is Kind.FILE
        }
        for path in context.secret_files.paths:
            with suppress(OSError):
                self._secret_contents.add(hash_file(path))

    def objection(self, path: str, entry: Entry, data: bytes) -> str:
        """Say why `data`, which is the entry's content, must not be handed out, if it must not."""
        if self._is_secret(path):
            return "it is a secret file"
        if entry.size and entry.content in self._secret_contents:
            return "it is a copy of a secret file"
        if holds_a_value(data, self._redactor):
            return "it holds a secret's value"
        return ""


def holds_a_value(data: bytes, redactor: Redactor) -> bool:
    return bool(redactor.values) and any(redactor.redact(text) != text for text in _readings(data))


def _readings(data: bytes) -> set[str]:
    """The bytes as they are, and as text in their own encoding, such as UTF-16."""
    document = decode(data) if len(data) <= _LARGEST_DECODED else None
    return {data.decode(errors="surrogateescape"), document.text if document else ""}
