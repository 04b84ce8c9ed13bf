"""Go, Rust and shell scripts: what each adds to the general reading of a syntax tree."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from tools.changes.judging.layout.reading import Unreadable
from tools.changes.judging.layout.syntax import Syntax, code_in

_GO_LISTS = (
    *("source_file", "block", "statement_list", "import_spec_list", "field_declaration_list"),
    *("interface_type", "const_declaration", "var_spec_list", "type_declaration"),
    *("expression_switch_statement", "type_switch_statement", "select_statement"),
)
_GO_HEADERS = ("if_statement", "for_statement", "expression_switch_statement", "range_clause")
_GO_DIRECTIVE = re.compile(r"//([a-z0-9]+:[a-z0-9]|line |export |extern |sys\s)")


class Go(Syntax):
    grammar = "tree_sitter_go.language"
    literals = ("interpreted_string_literal", "raw_string_literal", "rune_literal")
    unordered = ("import_spec",)

    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        # With cgo, the comment that touches this import is C code.
        self.has_c = re.search(rb'(?m)(import|^|[(;/])[ \t]*["`]C["`][ \t]*[\n;)/]', source)

    def sort_run(self, run: list[list[Node]]) -> Iterator[Node]:
        if run:
            self.reading.imports.append([self.text(nodes[0].children[-1])[1:-1] for nodes in run])
        return super().sort_run(run)

    def comment(self, node: Node, parent: Node) -> None:
        text = self.text(node).rstrip(" \t")
        if self.has_c or "+build" in text:
            blank_line_follows = re.compile(rb"\n[ \t]*\n").match(self.source, node.end_byte)
            self.reading.code += [text, bool(blank_line_follows)]
        if text.startswith("//line "):  # It works only at the very start of a line.
            self.reading.code.append(self.source[node.start_byte - 1] == ord("\n"))
        # gofmt adds and removes empty lines in documentation.
        if text != "//" or parent.type != "source_file":
            super().comment(node, parent)

    def spelling(self, node: Node, parent: Node) -> str:
        text = self.text(node)
        if node.type == "comment" and parent.type == "source_file":
            return text if _GO_DIRECTIVE.match(text) else "// " + text[2:].lstrip(" \t")
        is_number = node.type in ("int_literal", "float_literal", "imaginary_literal")
        return text.lower() if is_number else text

    def is_wrapper(self, node: Node, parent: Node) -> bool:
        return node.type == "parenthesized_expression" and parent.type in (node.type, *_GO_HEADERS)

    def optional(self, node: Node, children: list[Node]) -> list[Node]:
        if node.type in _GO_LISTS:
            return [child for child in children if child.type == ";"]
        return super().optional(node, children)

    def may_break(self, parent: Node, left: Node, right: Node) -> bool:
        ending = self.source[max(left.end_byte - 2, 0) : left.end_byte]
        ends_statement = re.search(rb"""([\w\x80-\xff"'`)\]}]|\+\+|--)\Z""", ending)
        return not ends_statement or (parent.type in _GO_LISTS and right.type != "{")


class Rust(Syntax):
    grammar = "tree_sitter_rust.language"
    literals = ("string_literal", "raw_string_literal", "char_literal")
    unordered = ("use_declaration",)

    def visit_children(self, node: Node) -> None:
        if node.type != "use_list":
            super().visit_children(node)
            return
        names = [child for child in self.children(node) if child.is_named]
        for name in sorted(names, key=self.sort_key):
            self.visit(name, node)

    def is_wrapper(self, node: Node, parent: Node) -> bool:
        """rustfmt adds and removes the braces around a lone expression in an arm or a closure."""
        if node.type == "expression_statement":
            return len(code_in(node)) == 1
        if node.type != "block" or parent.type not in ("match_arm", "closure_expression"):
            return False
        inside = code_in(node)[1:-1]
        return len(inside) == 1 and not self.text(inside[0]).endswith(";")

    def optional(self, node: Node, children: list[Node]) -> list[Node]:
        if node.type in ("match_arm", "where_clause"):
            return [child for child in children[-1:] if child.type == ","]
        is_single = node.type in ("tuple_pattern", "tuple_type") and len(children) == 4
        is_macro = node.type.startswith("token_") and children[0].type != "["
        return [] if is_single or is_macro else super().optional(node, children)


_SHELL_BODIES = (
    *("program", "compound_statement", "subshell", "command_substitution", "do_group"),
    *("if_statement", "elif_clause", "else_clause"),
)
_SHELL_LISTS = (
    *_SHELL_BODIES,
    *("while_statement", "for_statement", "case_statement", "case_item"),
    *("function_definition", "array"),
)
_SHELL_OPERATORS = ("|", "||", "&&", "&", ";;", "(", ")")


class Shell(Syntax):
    """Words are compared exactly, and so is whether two of them touch."""

    grammar = "tree_sitter_bash.language"
    literals = (
        *("string", "concatenation", "expansion", "simple_expansion"),
        *("arithmetic_expansion", "process_substitution", "translated_string", "subscript"),
        *("brace_expression", "heredoc_redirect", "number"),
    )
    spacing = re.compile(rb"(?:[ \t\n]\\\n|[ \t\n])*+")

    def token(self, node: Node, spelling: str) -> None:
        before = self.source[node.start_byte - 1 : node.start_byte]
        is_free = (
            node.type in _SHELL_OPERATORS
            or self.previous in (*_SHELL_OPERATORS, "<", ">", ">>", "$(")
            or before == b";"
        )
        if before.strip() and not is_free:
            self.reading.code.append(("touches",))
        super().token(node, spelling)

    def optional(self, node: Node, children: list[Node]) -> list[Node]:
        if node.type not in _SHELL_LISTS:
            return []
        for left, right in pairwise(children):
            gap = self.source[left.end_byte : right.start_byte]
            if node.type in _SHELL_BODIES and left.is_named and right.is_named and b"\n" not in gap:
                raise Unreadable  # The grammar has cut one command in two.
        is_last_case = node.type == "case_item" and node.next_named_sibling is None
        separators = (";", ";;") if is_last_case else (";",)
        return [child for child in children if child.type in separators]

    def may_break(self, parent: Node, left: Node, right: Node) -> bool:
        gap = self.source[left.end_byte : right.start_byte]
        if left.type in ("for", "case") or (left.type == "(" and right.type == ")"):
            return False
        if b"#" in gap or b"\n" in gap.replace(b"\\\n", b""):
            return parent.type in _SHELL_LISTS or left.type in ("|", "||", "&&")
        return parent.type not in _SHELL_LISTS or parent.type in ("for_statement", "array")
