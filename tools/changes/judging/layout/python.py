"""Python, read by the interpreter's own parser."""

import ast
import codecs
import io
import textwrap
import tokenize
import warnings
from collections.abc import Iterator

from tools.changes.judging.layout.reading import Reading, Unreadable, space_comment

_NOT_FOR_FILES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def read(source: bytes) -> Reading:
    text, encoding = decode(source)
    reading = read_text(text)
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


def read_text(text: str) -> Reading:
    try:
        with warnings.catch_warnings(action="ignore"):  # such as for an unknown escape
            reading = Reading(list(_flatten(ast.parse(text))))
            _place_comments(_tokens(text), reading)
    except (SyntaxError, ValueError, tokenize.TokenError) as error:
        raise Unreadable from error
    return reading


def _tokens(text: str) -> Iterator[tokenize.TokenInfo]:
    """Since Python 3.12 an f-string is many tokens. Here it is one on every version."""
    depth = 0
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        kind = tokenize.tok_name[token.type]
        if kind.endswith("STRING_START"):
            depth += 1
        elif kind.endswith("STRING_END"):
            depth -= 1
            yield token._replace(type=tokenize.STRING)
        elif depth == 0 or kind == "COMMENT":
            yield token


def _place_comments(tokens: Iterator[tokenize.TokenInfo], reading: Reading) -> None:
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


def _flatten(module: ast.Module) -> Iterator[object]:
    """The nodes and values of a tree, in an order from which it could be built again."""
    stack: list[object] = [module]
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
