"""Python, read by the interpreter's own parser."""

import ast
import codecs
import io
import textwrap
import tokenize
import warnings
from collections.abc import Iterator
from itertools import pairwise

from tools.changes.layout.reading import Checkpoint, Reading, Unreadable, space_comment

# The parser holds the interpreter's lock, so it is given one top-level statement at a time.
_LARGEST_STATEMENT = 200_000
_MOST_FIELDS = 1000
_FILENAME = "helix-layout"
_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")
_CONTINUATIONS = ("elif", "else", "except", "finally")
_BLANK = (tokenize.NL, tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def read(source: bytes, checkpoint: Checkpoint) -> Reading:
    text, encoding = decode(source)
    reading = read_text(text, checkpoint)
    reading.code.append(encoding)
    return reading


def decode(source: bytes) -> tuple[str, str]:
    """The text of a file and its encoding, which a comment in the first two lines may name."""
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
        if codecs.lookup(encoding).name in _NOT_FOR_FILES:
            raise Unreadable
        return source.decode(encoding), encoding
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise Unreadable from error


def read_text(text: str, checkpoint: Checkpoint) -> Reading:
    reading = Reading()
    lines = io.StringIO(text).readlines()
    tokens = list(_tokens(text, checkpoint))
    _place_comments(tokens, reading)
    cuts = list(_statement_starts(tokens))[1:]
    for start, end in pairwise([0, *cuts, len(lines)]):
        module = _parse("".join(lines[start:end]))
        if start == 0:
            _trim_docstring(module)
        for part in _flatten(module.body):
            checkpoint()
            reading.code.append(part)
    return reading


def _tokens(text: str, checkpoint: Checkpoint) -> Iterator[tokenize.TokenInfo]:
    """Since Python 3.12 an f-string is many tokens. Here it is one on every version."""
    depth = 0
    try:
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            checkpoint()
            kind = tokenize.tok_name[token.type]
            if kind == "ERRORTOKEN" or _has_too_many_fields(token):
                raise Unreadable
            if kind.endswith("STRING_START"):
                depth += 1
            elif kind.endswith("STRING_END"):
                depth -= 1
                yield token._replace(type=tokenize.STRING)
            elif depth == 0 or kind == "COMMENT":
                yield token
    except (SyntaxError, UnicodeError, tokenize.TokenError) as error:
        raise Unreadable from error


def _has_too_many_fields(token: tokenize.TokenInfo) -> bool:
    """Python 3.11 goes through a whole f-string again for each field in it."""
    return "f" in token.string[:2].lower() and token.string.count("{") > _MOST_FIELDS


def _place_comments(tokens: list[tokenize.TokenInfo], reading: Reading) -> None:
    in_strings = False
    for token in tokens:
        if token.type == tokenize.COMMENT:
            alone = not token.line[: token.start[1]].strip()
            reading.add_comment(space_comment(token.string), alone=alone)
        elif token.type == tokenize.NL:
            reading.start_line()
        else:
            is_string = token.type == tokenize.STRING
            # Strings that follow each other may be joined, so together they are one word.
            if token.type in (tokenize.NAME, tokenize.NUMBER) or (is_string and not in_strings):
                reading.count_word()
            if token.type == tokenize.NEWLINE:
                reading.start_line()
            in_strings = is_string


def _statement_starts(tokens: list[tokenize.TokenInfo]) -> Iterator[int]:
    """The indexes of the lines on which top-level statements start."""
    line_is_new, decorated = True, False
    for token in tokens:
        if token.type == tokenize.NEWLINE:
            line_is_new = True
        elif line_is_new and token.type not in (*_BLANK, tokenize.COMMENT):
            line_is_new = False
            if token.start[1] == 0 and token.string not in _CONTINUATIONS and not decorated:
                yield token.start[0] - 1
            decorated = token.string == "@"


def _parse(text: str) -> ast.Module:
    if len(text) > _LARGEST_STATEMENT:
        raise Unreadable
    # `catch_warnings` would affect every thread. This filter matches only what is parsed here.
    warnings.filterwarnings("ignore", module=_FILENAME)
    try:
        return ast.parse(text, _FILENAME)
    except (SyntaxError, ValueError, MemoryError, SystemError) as error:
        raise Unreadable from error


def _flatten(statements: list[ast.stmt]) -> Iterator[object]:
    """The nodes and values of a tree, in an order from which it could be built again."""
    stack: list[object] = list(reversed(statements))
    while stack:
        item = stack.pop()
        if isinstance(item, list):
            yield len(item)
            stack.extend(item)
        elif isinstance(item, ast.Constant):
            yield type(item.value), item.value  # without the type, 1 would equal 1.0 and True
        elif isinstance(item, ast.AST):
            _normalize(item)
            yield type(item)
            stack.extend(value for _, value in ast.iter_fields(item))
        else:
            yield item


def _normalize(node: ast.AST) -> None:
    if isinstance(node, _DOCUMENTED):
        _trim_docstring(node)
    elif isinstance(node, ast.Delete):
        match node.targets:
            case [ast.Tuple(elts=targets)]:  # `del (a, b)` is `del a, b`
                node.targets = targets


def _trim_docstring(
    node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef,
) -> None:
    """Indentation within a docstring is kept, as doctests depend on it."""
    match node.body:
        case [ast.Expr(value=ast.Constant(value=str(text)) as constant), *_]:
            first, _, rest = "\n".join(line.rstrip() for line in text.split("\n")).partition("\n")
            body = textwrap.dedent(rest.expandtabs())
            constant.value = f"{first}\n{body}".strip()
