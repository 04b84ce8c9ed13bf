"""JSON, TOML and YAML. Keys keep their order, and a key that is repeated stays repeated."""

import json
import re
import tomllib

import yaml

from tools.changes.judging.layout.reading import (
    Reading,
    Unreadable,
    as_text,
    plain_number,
    space_comment,
)

_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|//.*|/\*(?s:.*?)\*/|[\w.+-]+|[\[\]{}:,\n]|([^ \t])')
_TOML_TOKEN = re.compile(
    r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{3,5}|"(?:[^"\\]|\\.)*+"'
    r"|'''(?s:.*?)'{3,5}|'[^']*'|#.*|[\w+-]+|[\]\n]"
)
# Text that every version of YAML reads as a string, with or without quotes.
_YAML_STRING = re.compile(r"(?i)(?!(y|n|yes|no|on|off|true|false|null|inf|nan)\Z)[a-z][\w ./-]*")


def read_json(source: bytes, *, trailing_commas: bool = False) -> Reading:
    reading = Reading()
    last = "\n"
    tokens: list[str] = []
    for match in _JSON_TOKEN.finditer(as_text(source)):
        token = match[0]
        if match[1]:
            raise Unreadable
        if token.startswith("/*"):
            reading.add_block_comment(token)
        elif token.startswith("//"):
            reading.add_comment(token.rstrip(" \t"), alone=last in "\n[{")
        elif token == "\n":
            reading.start_line()
        else:
            if trailing_commas and token in "]}" and tokens[-1:] == [","]:
                tokens.pop()
            if token != ",":
                reading.count_word()
            tokens.append(token)
        last = token
    try:
        json.loads(" ".join(tokens))
    except ValueError as error:
        raise Unreadable from error
    reading.code += map(_json_spelling, tokens)
    return reading


def _json_spelling(token: str) -> object:
    if token.startswith('"'):
        return str, json.loads(token)
    # Many programs tell 1.0 from 1.
    return plain_number(token) if re.match(r"-?\d+[.eE]", token) else token


def read_jsonc(source: bytes) -> Reading:
    return read_json(source, trailing_commas=True)


def read_toml(source: bytes) -> Reading:
    try:
        text = source.decode()
        reading = Reading([repr(tomllib.loads(text))])
    except ValueError as error:
        raise Unreadable from error
    last = "\n"
    for match in _TOML_TOKEN.finditer(text):
        if match[0].startswith("#"):
            reading.add_comment(space_comment(match[0]), alone=last == "\n")
        elif match[0] == "\n":
            reading.start_line()
        else:
            reading.count_word()
        last = match[0]
    return reading


def read_yaml(source: bytes) -> Reading:
    """Aliases are compared by name and never expanded."""
    text = as_text(source)
    reading = Reading()
    if re.search("[\x85\u2028\u2029]", text):  # Only some parsers end a line at these.
        raise Unreadable
    try:
        for event in yaml.parse(text, yaml.SafeLoader):
            reading.code.append(_yaml_event(event))
        _place_yaml_comments(text, reading)
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise Unreadable from error
    return reading


def _yaml_event(event: yaml.Event) -> object:
    facts = [getattr(event, name, None) for name in ("anchor", "tag", "value", "version", "tags")]
    if isinstance(event, yaml.ScalarEvent):
        facts.append(bool(event.style or _YAML_STRING.fullmatch(event.value)))
    return type(event), facts


def _place_yaml_comments(text: str, reading: Reading) -> None:
    """The scanner drops comments, so they are found in the gaps between its tokens."""
    position = 0
    alone = True
    for token in yaml.scan(text, yaml.SafeLoader):
        start, end = token.start_mark.index, token.end_mark.index
        if isinstance(token, yaml.FlowMappingStartToken) and text.startswith(("{{", "{%"), start):
            raise Unreadable  # It is a template, and not yet YAML.
        is_block = isinstance(token, yaml.ScalarToken) and token.style in ("|", ">")
        # The line that opens a block of text can have a comment too.
        gap_end = max(text.find("\n", start), start) if is_block else start
        for match in re.finditer("#.*|\n", text[position:gap_end]):
            if match[0] == "\n":
                alone = True
                reading.start_line()
            else:
                reading.add_comment(match[0].rstrip(" \t"), alone=alone)
        if isinstance(token, yaml.ScalarToken | yaml.AliasToken):
            reading.count_word()
            alone = is_block
        position = max(position, end)
