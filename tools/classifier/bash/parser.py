"""Turns a shell line into statements, by way of tree-sitter's syntax tree."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from tree_sitter import Node

from tools.classifier.bash.grammar import tree_of
from tools.classifier.bash.scanner import Scanner
from tools.classifier.bash.syntax import (
    Block,
    Loop,
    Pipeline,
    Redirect,
    SimpleCommand,
    Statement,
    Text,
    Unread,
    Word,
)
from tools.core.allowance import Allowance

_MAX_DEPTH = 24
_MAX_REPAIRS = 8
_SIMPLE = frozenset(
    {"command", "declaration_command", "unset_command", "variable_assignments", "test_command"}
)
_SEQUENCES = frozenset({"program", "compound_statement", "negated_command", "subshell"})
_BRANCHES = frozenset({"if_statement", "elif_clause", "else_clause", "while_statement", "do_group"})
_SUBSTITUTIONS = frozenset({"command_substitution", "process_substitution"})
_ONE_LINERS = (_SIMPLE - {"test_command"}) | {"file_redirect", "redirected_statement"}
_NESTING = str.maketrans("$(){}`\"'", ";;;;;;  ")


def parse(source: str, line: int, allowance: Allowance) -> Statement:
    """`line` is the number of the first line of `source`. Raises TooComplex."""
    for _ in range(_MAX_REPAIRS):
        root = _tree(source, allowance)
        joins = sorted(set(_joined_lines(root, source))) if "\n" in source else []
        if not joins:
            return _Converter(source, root, line, allowance).script(trusted=not root.has_error)
        source = ";".join(source[a:b] for a, b in pairwise([0, *joins, len(source)]))
    return _Converter(source, _tree(source, allowance), line, allowance).script(trusted=False)


def flatten(source: str, line: int, allowance: Allowance) -> Statement:
    """Whatever looks like a command in text that is nested too deeply to follow."""
    flat = source.translate(_NESTING)
    commands = Scanner(flat, lambda _: line, lambda _: None, allowance).commands(0, len(flat))
    return Block((too_deep(source, line), *commands))


def too_deep(source: str, line: int) -> Unread:
    return Unread(source, line, "is nested too deeply to be read", too_complex=True)


def _tree(source: str, allowance: Allowance) -> Node:
    allowance.spend(len(source))
    # One byte a character keeps the tree's offsets valid in `source`. It also hides the
    # characters that the grammar takes for blanks and the shell does not.
    if not source.isascii() or not source.isprintable():
        source = "".join(c if " " <= c <= "~" or c in "\t\n" else "x" for c in source)
    return tree_of(source.encode())


def _descendants(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(node.named_children)


def _joined_lines(root: Node, source: str) -> Iterator[int]:
    """Where the grammar has taken the next line for more arguments, and a `;` would stop it.

    It does so before a line that starts with a backslash, and after some long pipelines.
    """
    for node in _descendants(root):
        if node.type in _ONE_LINERS:
            children = [child for child in node.children if child.type != "comment"]
            for left, right in pairwise(children):
                gap = source[left.end_byte : right.start_byte + 1]
                if "\n" in gap.replace("\\\n", "") and source[left.end_byte - 1] != "\\":
                    yield left.end_byte


class _Converter:
    def __init__(self, source: str, root: Node, line: int, allowance: Allowance) -> None:
        self._source = source
        self._root = root
        self._first_line = line
        self._breaks = [at for at, c in enumerate(source) if c == "\n"] if "\n" in source else []
        self._allowance = allowance
        self._scanner = Scanner(source, self._line_at, self._substitution_end, allowance)

    def script(self, *, trusted: bool) -> Statement:
        script = self._statement(self._root, 0)
        if trusted and self._scanner.understood:
            return script
        unread = Unread(self._source.strip(), self._first_line, "could not be fully parsed")
        return Block((unread, script, *self._line_by_line()))

    def _line_by_line(self) -> Iterator[SimpleCommand]:
        """A broken tree may have dropped commands that the shell would still run."""
        documents = {
            number
            for node in _descendants(self._root)
            if node.type == "heredoc_body"
            for number in range(self._line_at(node.start_byte), self._line_at(node.end_byte))
        }
        for before, end in pairwise([-1, *self._breaks, len(self._source)]):
            if self._line_at(before + 1) not in documents:
                yield from self._scanner.commands(before + 1, end)

    def _statement(self, node: Node, depth: int) -> Statement:
        if depth > _MAX_DEPTH:
            return flatten(self._text(node), self._line_at(node.start_byte), self._allowance)
        if self._source.startswith(("[[", "(("), node.start_byte) and node.child_count:
            opener = node.children[0].type
            if opener in ("[[", "(("):
                return self._expression(opener, node.children[0].end_byte, node)
        if node.type in _SEQUENCES or node.type in _BRANCHES:
            statements = self._each(node.named_children, depth)
            return Block(statements, node.type == "subshell", node.type in _BRANCHES)
        if node.type == "pipeline":
            return Pipeline(self._each(node.named_children, depth))
        if node.type == "list":
            return self._list(node, depth)
        if node.type == "redirected_statement":
            return self._redirected(node, depth)
        return self._headed(node, depth)

    def _each(self, nodes: list[Node], depth: int) -> tuple[Statement, ...]:
        return tuple(self._statement(n, depth + 1) for n in nodes if n.type != "comment")

    def _list(self, node: Node, depth: int) -> Block:
        """A list leans left, as deep as it is long, so it is unrolled without recursion."""
        later: list[Node] = []
        while node.type == "list":
            node, *rest = node.named_children
            later.extend(reversed(rest))
        rest_of_list = Block(self._each(later[::-1], depth), optional=True)
        return Block((self._statement(node, depth + 1), rest_of_list))

    def _headed(self, node: Node, depth: int) -> Statement:
        """Statements that start with words of their own, and simple commands."""
        if node.type in ("case_statement", "case_item"):
            inner = _after(node, "in" if node.type == "case_statement" else ")")
            header = self._expression("case", node.start_byte, node, inner[0] if inner else None)
            return Block((header, *self._each(inner, depth)), optional=True)
        body = node.child_by_field_name("body")
        if body is None:
            if node.type == "command" and node.children[-1].type == "subshell":  # time (...)
                last = node.children[-1]
                return Block(
                    (*self._simple(node.start_byte, last.start_byte), *self._each([last], depth))
                )
            commands = self._simple(node.start_byte, node.end_byte)
            return commands[0] if len(commands) == 1 else Block(tuple(commands))
        statement = self._statement(body, depth + 1)
        headers = self._simple(node.start_byte, body.start_byte)
        if node.type == "for_statement" and headers:
            return Loop(headers[0], statement)
        if node.type == "function_definition":
            text = self._source[node.start_byte : body.start_byte].strip()
            defined = Unread(text, self._line_at(node.start_byte), "defines a function")
            redirects = self._simple(body.end_byte, node.end_byte)
            return Block((defined, statement, *redirects), optional=True)
        return Block((self._expression("((", node.start_byte, node, body), statement))

    def _expression(
        self, name: str, start: int, node: Node, before: Node | None = None
    ) -> SimpleCommand:
        end = before.start_byte if before else node.end_byte
        words = (Word((Text(name, quoted=True),)), *self._scanner.words(start, end))
        text = self._source[node.start_byte : end].strip()
        return SimpleCommand(text, self._line_at(start), words)

    def _redirected(self, node: Node, depth: int) -> Statement:
        body = node.child_by_field_name("body")
        start = body.end_byte if body else node.start_byte
        statement = self._statement(body, depth + 1) if body else Block(())
        document = next((n for n in node.children if n.type == "heredoc_redirect"), None)
        if document is None:
            for extra in self._simple(start, node.end_byte):
                statement = self._attach(statement, extra)
            return statement
        return self._with_document(statement, start, document, depth)

    def _with_document(self, first: Statement, start: int, node: Node, depth: int) -> Statement:
        """The grammar puts the rest of the line inside the here-document's node."""
        right = node.child_by_field_name("right")
        piped = next((n for n in node.children if n.type == "pipeline" and n != right), None)
        ends = ("&&", "||", "pipeline", "heredoc_body", "heredoc_end")
        end = next((n.start_byte for n in node.children if n.type in ends), node.end_byte)
        for extra in self._simple(start, end):
            first = self._attach(first, extra)
        first = self._attach(first, SimpleCommand("", 0, (), (self._document(node),)))
        if piped:
            return _pipe(first, self._each(piped.named_children, depth))
        return Block((first, Block(self._each([right], depth), optional=True))) if right else first

    def _document(self, node: Node) -> Redirect:
        children = {child.type: child for child in node.children}
        body, opener = children.get("heredoc_body"), children.get("heredoc_start", node)
        target = Word(())
        if body and any(quote in self._text(opener) for quote in "'\"\\"):
            target = Word((Text(self._text(body), quoted=True),))
        elif body:
            target = self._scanner.document(body.start_byte, body.end_byte)
        text = self._source[node.start_byte : opener.end_byte]
        return Redirect(text, self._line_at(node.start_byte), "<<<", target)

    def _attach(self, statement: Statement, extra: SimpleCommand) -> Statement:
        """The grammar gives a whole list the redirections, and later words, of its last command."""
        match statement:
            case SimpleCommand(text, line, words, redirects):
                text = f"{text} {extra.text}".strip()
                return SimpleCommand(text, line, words + extra.words, redirects + extra.redirects)
            case Pipeline((*stages, last)):
                return Pipeline((*stages, self._attach(last, extra)))
            case Block((first, Block((*others, last), optional=True) as rest), False, False):
                rest = replace(rest, statements=(*others, self._attach(last, extra)))
                return replace(statement, statements=(first, rest))
            case Block(()):
                return extra
        return Block((statement, replace(extra, redirects=())), redirects=extra.redirects)

    def _simple(self, start: int, end: int) -> list[SimpleCommand]:
        return self._scanner.commands(start, end)

    def _substitution_end(self, start: int) -> int | None:
        opener = self._root.descendant_for_byte_range(start, start + 2)
        node = opener.parent if opener else None
        if node and node.type in _SUBSTITUTIONS and node.start_byte == start:
            return node.end_byte
        return None

    def _line_at(self, offset: int) -> int:
        return self._first_line + bisect_left(self._breaks, offset)

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte]


def _after(node: Node, token: str) -> list[Node]:
    start = next((child.end_byte for child in node.children if child.type == token), 0)
    return [child for child in node.named_children if child.start_byte >= start]


def _pipe(first: Statement, stages: tuple[Statement, ...]) -> Statement:
    """In `a && b | c`, only `b` feeds the pipe."""
    match first:
        case Block((head, Block((*others, last), optional=True)), False, False, ()):
            return Block((head, Block((*others, Pipeline((last, *stages))), optional=True)))
    return Pipeline((first, *stages))
