"""Putting values into a command line so that each stays literal text."""

import os
import re
import secrets
import shlex
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from tools.classifier.bash.grammar import tree_of
from tools.core.allowance import TooComplex
from tools.core.errors import Refused

_REFUSED_IN = {
    "heredoc_body": "in a heredoc",
    "heredoc_start": "in a heredoc",
    "command_name": "as the program's name",
    "comment": "in a comment",
    "ansi_c_string": "in a $'...' string",
    "expansion": "in a ${...} expansion",
    "simple_expansion": "straight after $ or a variable's name",
    "variable_name": "in arithmetic or as a variable's name",
    "arithmetic_expansion": "in arithmetic",
    "subscript": "as an array's index",
}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
_EVALUATORS = {"eval", "trap", "let", "alias"}
_WRAPPERS = {
    "env",
    "sudo",
    "exec",
    "command",
    "builtin",
    "nohup",
    "time",
    "nice",
    "timeout",
    "xargs",
}
_WRAPPER_SETTING = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?", re.DOTALL)
_ARITHMETIC_TESTS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"}
_DEEPEST = 200
_TOO_COMPLEX = "The command is too complex for a value to be placed in it safely. Use a script."


def interpolate(texts: Sequence[str], values: Sequence[str]) -> str:
    """Join `texts` with a value between each two, quoted as its place requires.

    Raises Refused for a place where no quoting would keep the shell from interpreting it.
    """
    if not values:
        return texts[0]
    pieces = [texts[0]]
    places = _places(tuple(texts))
    for place, value, before, after in zip(places, values, texts, texts[1:], strict=False):
        pieces += [_quoted(value, place, spaced=before[-1:].isspace()), after]
    return "".join(pieces)


@lru_cache(maxsize=16)  # with an alias, a short runbook repeats a command thousands of times
def _places(texts: tuple[str, ...]) -> tuple[str, ...]:
    """The type of the syntax node in which each value stands."""
    marker = f"v{secrets.token_hex(8)}"
    source = marker.join(texts).encode()
    try:
        root = tree_of(source)
    except TooComplex:
        raise Refused(_TOO_COMPLEX) from None
    if root.has_error:
        raise Refused("The command is not valid bash, so a value cannot be placed in it safely.")
    starts = [found.start() for found in re.finditer(marker.encode(), source)]
    places = []
    for before, place in zip(texts, _marked(_Place(root), starts, marker), strict=False):
        if place.node.type != "raw_string" and (len(before) - len(before.rstrip("\\"))) % 2:
            raise Refused("A value cannot be used straight after a backslash.")
        if place.danger or place.in_loop_header:
            where = place.danger or "in an arithmetic loop"
            raise Refused(f"A value cannot be used {where}: the shell could run it as code.")
        places.append(place.node.type)
    return tuple(places)


def _quoted(value: str, place: str, *, spaced: bool) -> str:
    if place == "raw_string":
        return value.replace("'", "'\\''")
    if place in ("string", "string_content"):
        return re.sub(r'[\\"$`]', r"\\\g<0>", value)
    # Unquoted, a plain word could still join a brace, be a keyword or name a file descriptor.
    plain = spaced and shlex.quote(value) == value and not value.isdigit() and "=" not in value
    return value if plain else "'" + value.replace("'", "'\\''") + "'"


@dataclass(frozen=True)
class _Place:
    node: Node
    danger: str = ""  # why no value may stand there, by the innermost reason
    in_loop_header: bool = False
    depth: int = 0


def _marked(outer: _Place, starts: list[int], marker: str) -> Iterator[_Place]:
    """The innermost node around each marker, in their order. Each node is looked at once."""
    if outer.depth > _DEEPEST:
        raise Refused(_TOO_COMPLEX)
    left = deque(starts)
    for child in _children(outer.node):
        while left and left[0] < child.start_byte:
            left.popleft()
            yield outer
        within = []
        while left and left[0] + len(marker) <= child.end_byte:
            within.append(left.popleft())
        if within:
            yield from _marked(_enter(outer, child, marker), within, marker)
    yield from (outer for _ in left)


def _children(node: Node) -> list[Node]:
    """A list of commands leans left, as deep as it is long, so it is unrolled."""
    later: list[Node] = []
    while node.type == "list" and node.children[0].type == "list":
        node, *rest = node.children
        later += reversed(rest)
    return [*node.children, *reversed(later)]


def _enter(outer: _Place, node: Node, marker: str) -> _Place:
    # An arithmetic loop evaluates its header, but the commands of its body are ordinary ones.
    in_header = node.type == "c_style_for_statement" or (
        outer.in_loop_header and node.type != "command"
    )
    return _Place(node, _danger_of(node, marker) or outer.danger, in_header, outer.depth + 1)


def _danger_of(node: Node, marker: str) -> str:
    if node.type == "command":
        return _unsafe_argument(node, marker)
    if node.type == "command_substitution" and _text(node).startswith("`"):
        return "between backticks"
    if node.type == "compound_statement" and _text(node).startswith("(("):
        return "in arithmetic"
    double_test = node.type == "test_command" and _text(node).startswith("[[")
    if double_test and _ARITHMETIC_TESTS & set(_text(node).split()):
        return "in an arithmetic test"
    return _REFUSED_IN.get(node.type, "")


def _unsafe_argument(command: Node, marker: str) -> str:
    words = deque(
        _text(child) for child in command.named_children if child.type != "variable_assignment"
    )
    while words and os.path.basename(words[0]) in _WRAPPERS:
        words.popleft()
        while words and _WRAPPER_SETTING.fullmatch(words[0]):
            words.popleft()
    if words and marker in words[0]:
        return "as the program's name"
    if words and words[0] in _EVALUATORS:
        return f"in `{words[0]}`"
    shell = ""  # one whose script is still to come
    for word in words:
        if shell and not word.startswith(("-", "pipefail")):
            if marker in word:
                return f"in a script for `{shell}` (pass it as a further argument, and use $1)"
            shell = ""
        if word.rpartition("/")[2] in _SHELLS:
            shell = shell or word
    return ""


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
