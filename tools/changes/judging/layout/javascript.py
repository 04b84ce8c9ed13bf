"""JavaScript, TypeScript and JSX."""

import re
from itertools import takewhile

from tree_sitter import Node

from tools.changes.judging.layout.reading import Unreadable, as_text, plain_number, unquote
from tools.changes.judging.layout.syntax import Syntax, code_in, is_comment

# Operators and kinds of node, from the loosest to the tightest. Parentheses are judged by this
# table as well as by the tree, as the grammars' own precedence is not always the language's.
_PRECEDENCE = (
    "sequence_expression",
    "assignment_expression augmented_assignment_expression arrow_function yield_expression"
    " function_type constructor_type conditional_type infer_type",
    "ternary_expression",
    "?? || union_type",
    "&& intersection_type",
    "|",
    "^",
    "&",
    "== != === !==",
    "< > <= >= in instanceof as_expression satisfies_expression",
    "<< >> >>>",
    "+ -",
    "* / %",
    "**",
    "unary_expression await_expression type_assertion index_type_query readonly_type",
    "update_expression",
    "call_expression new_expression member_expression subscript_expression non_null_expression"
    " instantiation_expression array_type lookup_type optional_type class_heritage extends_clause"
    " decorator",
)
_LEVELS = {name: level for level, names in enumerate(_PRECEDENCE) for name in names.split()}
_TIGHTEST = len(_PRECEDENCE) - 1
_PARENTHESES = ("parenthesized_expression", "parenthesized_type")
_LISTS = ("program", "statement_block", "switch_case", "switch_default", "class_body")
_MEMBER_LISTS = ("object_type", "interface_body")
_DECLARATIONS = ("function_expression", "generator_function", "class")
_KEYED = (
    *("pair", "pair_pattern", "method_definition", "property_signature", "method_signature"),
    *("enum_body", "enum_assignment"),
)
# A new line after one of these words, or before one of those tokens, ends the statement.
_NO_BREAK_AFTER = re.compile(
    "return|throw|yield|break|continue|async|using|type|declare|abstract|namespace|module"
    "|interface|readonly|public|private|protected|override|accessor"
)
_NO_BREAK_BEFORE = ("++", "--", "=>", "!", "as", "satisfies", "type_arguments")
_CONTINUES_A_LINE = b"([`+-/*<"


class JavaScript(Syntax):
    grammar = "tree_sitter_javascript.language"
    literals = ("string", "regex")

    def visit_children(self, node: Node) -> None:
        if node.type in ("template_string", "template_literal_type", "jsx_element"):
            self._visit_text(node)
            return
        if node.type == "new_expression" and self.text(node.children[-1]) == "()":
            for child in self.children(node)[:-1]:  # `new Date()` is `new Date`
                self.visit(child, node)
            return
        if node.type in ("expression_statement", "arrow_function"):
            self._check_start(node)
        if node.type in ("program", "statement_block"):
            self.reading.code.append(_count_directives(node))
        super().visit_children(node)

    def _check_start(self, node: Node) -> None:
        """The grammar may read an object or a function where the language reads a statement."""
        body = node.child_by_field_name("body") or node.children[0]
        pattern = rb"\{" if node.type == "arrow_function" else rb"\{|(function|class|let)\b"
        if body.type != "statement_block" and re.compile(pattern).match(
            self.source, body.start_byte
        ):
            raise Unreadable

    def _visit_text(self, node: Node) -> None:
        """Visit text with code embedded in it. The text is taken straight from the source."""
        is_jsx = node.type == "jsx_element"
        position = node.start_byte
        text = ""
        for child in node.children:
            if child.child_count == 0 or is_comment(child):
                continue
            piece = as_text(self.source[position : child.start_byte])
            text += _jsx_text(piece) if is_jsx else piece
            position = child.end_byte
            if is_jsx and self.text(child) in ('{" "}', "{' '}"):
                text += " "
            else:
                self.reading.code.append(("text", text))
                self.visit(child, node)
                text = ""
        self.reading.code.append(("text", as_text(self.source[position : node.end_byte])))
        self.previous = node.type

    def spelling(self, node: Node, parent: Node) -> str:
        text = self.text(node)
        if node.type == "string" and node.is_named:
            if parent.type == "jsx_attribute":
                return f'"{text[1:-1]}"'  # Backslashes escape nothing here.
            is_key = parent.type in _KEYED and node != parent.child_by_field_name("value")
            if is_key and re.fullmatch(r"[A-Za-z_$][\w$]*", text[1:-1]) and text[1:-1] != "new":
                return text[1:-1]
            return f'"{unquote(text)}"'
        if node.type == "number" and node.is_named:
            return plain_number(text)
        if node.type == "regex":
            pattern, _, flags = text.rpartition("/")
            return f"{pattern}/{''.join(sorted(flags))}"
        return text

    def is_wrapper(self, node: Node, parent: Node) -> bool:
        if node.type in _PARENTHESES:
            # Of several pairs of parentheses, only the outermost can matter.
            is_plain = len(code_in(node)) == 3
            return is_plain and (parent.type in _PARENTHESES or _is_redundant(node, parent))
        if node.type in ("union_type", "intersection_type"):
            return len(code_in(node)) == 2  # a leading `|`
        if node.type == "formal_parameters" and parent.type == "arrow_function":
            return re.fullmatch(r"\(\s*[\w$]+\s*,?\s*\)", self.text(node)) is not None
        if node.type == "required_parameter":
            return node.child_count == 1
        return node.type == "empty_statement" and parent.type in _LISTS

    def optional(self, node: Node, children: list[Node]) -> list[Node]:
        if node.type in _MEMBER_LISTS:
            return [child for child in children if child.type in (",", ";")]
        if node.type in _LISTS:
            return [child for child in children if child.type == ";"]
        if children and children[-1].type == ";":
            return children[-1:]
        return super().optional(node, children)

    def may_break(self, parent: Node, left: Node, right: Node) -> bool:
        if right.type in (";", ",", "}"):
            return True
        if parent.type in _LISTS:
            if self.source[left.end_byte - 1] in b";{}:" or left.type == "decorator":
                return True
            is_modifier = self.text(left) in ("get", "set", "static", "let")
            return not is_modifier and self.source[right.start_byte] not in _CONTINUES_A_LINE
        if parent.type in ("array_type", "lookup_type") and right.type == "[":
            return False
        is_keyword = not left.is_named or left.type.endswith("_modifier")
        if is_keyword and _NO_BREAK_AFTER.fullmatch(self.text(left)):
            return False
        return right.type not in _NO_BREAK_BEFORE


class TypeScript(JavaScript):
    grammar = "tree_sitter_typescript.language_typescript"


class TSX(JavaScript):
    grammar = "tree_sitter_typescript.language_tsx"


def _is_redundant(outer: Node, parent: Node) -> bool:
    """Whether `parent` would mean the same without the parentheses `outer`."""
    inner = outer
    while inner.type in _PARENTHESES:
        inner = code_in(inner)[1]
    if parent.type == "export_statement" and inner.type in _DECLARATIONS:
        return False
    if parent.type.startswith("for_") and _operator(inner) in ("sequence_expression", "in"):
        return False
    operator = _operator(parent)
    level, needed = _LEVELS.get(_operator(inner), _TIGHTEST), _LEVELS.get(operator, 0)
    is_first = outer.start_byte == parent.start_byte
    if needed == _TIGHTEST:
        if parent.type in ("subscript_expression", "lookup_type") and not is_first:
            return True
        stoppers = ("optional_chain", "?.", "arguments" if operator == "new_expression" else "?.")
        return level == _TIGHTEST and not _chain_has(inner, stoppers)
    if needed <= _LEVELS["ternary_expression"]:
        if is_first and parent.type.endswith("assignment_expression"):
            return False  # `(f) = () => {}` leaves the function without a name.
        return level > needed or not is_first or parent.type == "expression_statement"
    if "??" in (operator, _operator(inner)) and {operator, _operator(inner)} & {"||", "&&"}:
        return False
    if operator == "**":
        return level > _LEVELS["unary_expression"] if is_first else level >= needed
    return level > needed or (level == needed and (is_first or needed > _LEVELS["**"]))


def _count_directives(body: Node) -> int:
    """`"use strict"` does nothing in parentheses, or after an empty statement."""
    firsts = (node.children[0].type for node in code_in(body) if node.children)
    return len(list(takewhile(lambda kind: kind == "string", firsts)))


def _operator(node: Node) -> str:
    operator = node.child_by_field_name("operator")
    return operator.type if operator and node.type == "binary_expression" else node.type


def _chain_has(node: Node, kinds: tuple[str, ...]) -> bool:
    """Whether a chain such as `a?.b.c()` has a link of one of these kinds."""
    while _LEVELS.get(node.type) == _TIGHTEST:
        if any(child.type in kinds for child in node.children):
            return True
        node = node.children[0]
    return False


def _jsx_text(text: str) -> str:
    """JSX drops the spaces around a line break, and joins lines with one space."""
    lines = text.split("\n")
    lines[:-1] = [line.rstrip(" \t") for line in lines[:-1]]
    lines[1:] = [line.lstrip(" \t") for line in lines[1:]]
    return " ".join(filter(None, lines))
