"""Which reader each kind of file has, and the comparison of two files with it."""

import codecs
import re
from contextlib import suppress
from pathlib import PurePosixPath

from tools.changes.judging.layout import (
    css,
    data,
    documents,
    javascript,
    languages,
    newer_python,
    python,
    tokens,
)
from tools.changes.judging.layout.reading import Reader, Reading, Unreadable


def _read_lines(source: bytes) -> Reading:
    """In a file of an unknown kind, only the line endings may change."""
    return Reading([source.removesuffix(b"\n")])


def _read_markdown(source: bytes) -> Reading:
    return documents.read_markdown(source, _reader_for_language)


# The keys are file suffixes, and the names that Markdown has for the same languages.
_READERS: dict[str, Reader] = {
    "py pyi pyw python python3": python.read,
    "ipynb": documents.read_notebook,
    "js jsx mjs cjs javascript": javascript.JavaScript.read,
    "ts mts cts typescript": javascript.TypeScript.read,
    "tsx": javascript.TSX.read,
    "go": languages.Go.read,
    "rs rust": languages.Rust.read,
    "sh bash": languages.Shell.read,
    "json webmanifest": data.read_json,
    "jsonc": data.read_jsonc,
    "yaml yml": data.read_yaml,
    "toml": data.read_toml,
    "css": css.read_css,
    "scss less": css.read_scss,
    "md markdown": _read_markdown,
    "c h cc cpp cxx hh hpp": tokens.C.read,
    "cs": tokens.CSHARP.read,
    "java": tokens.JAVA.read,
    "php": tokens.PHP.read,
    "proto": tokens.PROTOBUF.read,
    "sql": tokens.SQL.read,
    "tf tfvars hcl": tokens.TERRAFORM.read,
}
_BY_KIND = {kind: read for kinds, read in _READERS.items() for kind in kinds.split()}
_KINDS_BY_NAME = {
    r"[jt]sconfig.*\.json|devcontainer\.json|\.eslintrc\.json": "jsonc",
    r"\.(babel|eslint|prettier|swc)rc": "json",
}


def read_alike(name: str, before: bytes, after: bytes) -> bool:
    read = _reader_for_file(PurePosixPath(name))
    if _is_less_portable(read, before, after) or _moves_first_comment(before, after):
        return False
    for reader in (read, newer_python.read) if read is python.read else (read,):
        with suppress(Unreadable):
            return _read(reader, before).matches(_read(reader, after))
    return False


def _moves_first_comment(before: bytes, after: bytes) -> bool:
    """A comment on the very first line can say what the file is, as `#cloud-config` does."""
    return before.startswith(b"#") and after[:1].isspace()


def _reader_for_file(path: PurePosixPath) -> Reader:
    named = (kind for pattern, kind in _KINDS_BY_NAME.items() if re.fullmatch(pattern, path.name))
    return _reader_for_language(next(named, path.suffix.removeprefix(".")))


def _reader_for_language(kind: str) -> Reader:
    return _BY_KIND.get(kind, _read_lines)


def _is_less_portable(read: Reader, before: bytes, after: bytes) -> bool:
    """Many programs fail on a new byte order mark or carriage return, or a lost last newline."""
    if read is _read_lines and before.endswith(b"\n") and not after.endswith(b"\n"):
        return True
    if after.startswith(codecs.BOM_UTF8) and not before.startswith(codecs.BOM_UTF8):
        return True
    if after.startswith(b"#!") or read in (_read_lines, languages.Shell.read):
        return after.count(b"\r") > before.count(b"\r")
    return False


def _read(read: Reader, content: bytes) -> Reading:
    source = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if re.search(rb"[\x00-\x08\r\x0e-\x1a]", source):  # binary data, or a line that hides another
        raise Unreadable
    reading = read(source)
    if source.startswith(b"#!"):
        reading.code.append(source.partition(b"\n")[0].rstrip())
    return reading
