"""Markdown and Jupyter notebooks, with the code in them read as code."""

import json
import re
from collections.abc import Callable
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from tools.changes.judging.layout import data, python
from tools.changes.judging.layout.reading import Reader, Reading, Unreadable, as_text

_MARKDOWN = MarkdownIt("commonmark", {"inline_definitions": True}).enable(
    ["table", "strikethrough"]
)
_FRONT_MATTER = re.compile(rb"(---|\+\+\+)[ \t]*\n(.*?\n)??\1[ \t]*(\n|\Z)", re.DOTALL)
# At a depth of 20 the parser drops the text.
_DEEPEST = 18
_MAGIC_LINE = re.compile(r"(?m)^([ \t]*)([%!].*)")


def read_markdown(source: bytes, reader_for: Callable[[str], Reader]) -> Reading:
    """`reader_for` gives the reader for the language that a block of code names."""
    reading = Reading()
    if front := _FRONT_MATTER.match(source):
        read = data.read_yaml if front[1] == b"---" else data.read_toml
        reading.include(_embedded(read, front[2] or b""))
        source = source[front.end() :]
    text = as_text(source).removesuffix("\n") + "\n"
    prose = text.split("\n")
    for token in _MARKDOWN.parse(text):
        if token.type == "fence" and token.map:
            start, end = token.map
            prose[start:end] = [""] * (end - start)
            code = token.content.encode(errors="surrogateescape")
            reading.code.append(token.info.strip())
            reading.include(_embedded(reader_for(token.info.strip()), code))
        else:
            reading.code += [_markdown_token(each) for each in token.children or [token]]
    # People and agents also read what is never rendered, such as a cell too many in a table.
    unnumbered = re.sub(r"(?m)^[ \t>]*\d+[.)]", "", "\n".join(prose))
    reading.code.append(re.findall(r"[^\W_]+", unnumbered))
    return reading


def _markdown_token(token: Token) -> object:
    if token.level > _DEEPEST:
        raise Unreadable
    content = re.sub("[ \t]+", " ", token.content) if token.type == "text" else token.content
    return token.type, token.tag, token.attrs, token.meta, content


def _embedded(read: Reader, source: bytes) -> Reading:
    """Read embedded code. Code that does not parse has to stay exactly as it is."""
    try:
        return read(source)
    except Unreadable:
        return Reading([source])


def read_notebook(source: bytes) -> Reading:
    reading = Reading()
    try:
        notebook = json.loads(source, object_pairs_hook=_without_repeats)
        metadata = notebook.get("metadata", {})
        language = metadata.get("kernelspec", {}).get("language")
        language = metadata.get("language_info", {}).get("name", language or "python")
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code" and language == "python":
                code = "".join(cell.pop("source")).encode()
                reading.include(_embedded(_read_cell, code))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise Unreadable from error
    reading.code.append(json.dumps(notebook, sort_keys=True))
    return reading


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise Unreadable
    return dict(pairs)


def _read_cell(source: bytes) -> Reading:
    """Lines such as `%time` and `!ls` are not Python. They are compared exactly."""
    text = source.decode()
    magics = [match[2] for match in _MAGIC_LINE.finditer(text)]
    if "_magic_" in text or any(line.startswith("%%") or line.endswith("\\") for line in magics):
        raise Unreadable
    reading = python.read_text(_MAGIC_LINE.sub(r"\1_magic_", text))
    reading.code += [magics, text.rstrip().endswith(";")]  # A semicolon hides the cell's result.
    return reading
