"""Whether an HTTP request asks for something to be destroyed.

The `http_request` tool, the gate, and programs such as curl and `gh api` are all judged here.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

from tools.classifier import verbs
from tools.classifier.sql.risk import read_sql
from tools.classifier.verbs import Kind
from tools.core.allowance import Allowance
from tools.core.text import shorten

Field = tuple[str, str]

_READING_METHODS = frozenset({"GET", "HEAD", "OPTIONS"})
_DESTROYING_METHODS = frozenset({"DELETE", "PURGE", "MOVE", "UNLINK"})
_OVERRIDES_METHOD = re.compile(r"_+method|(x[-_])?(http[-_]?)?method[-_]?override|x-http-method")
_NAMES_OPERATION = frozenset({"x-amz-target", "soapaction"})
_OVERRIDES_PATH = frozenset({"x-original-url", "x-rewrite-url"})
_HOLDS_QUERY = frozenset({"", "query", "q", "sql", "statement", "stmt", "ksql"})
_SEARCHES = frozenset({"search", "msearch", "count"})
_DELETING_KEYS = frozenset({"delete", "deletes", "deleterequest"})  # as in a bulk request
_ALSO_NOUNS = frozenset({"cleanup", "trash", "gc", "teardown", "empty", "compact", "roll"})

_ADDRESS = re.compile(r"(?:[a-z]+://)?[^/?#]*(?P<path>[^?#]*)\??(?P<query>[^#]*)", re.IGNORECASE)
_HANDLER_ENDING = re.compile(r"\.(php|cgi|aspx?|ashx|jsp|do|action|json|xml)$", re.IGNORECASE)
_FILE_ENDING = re.compile(r"\.([a-z0-9]{1,4})$")
_IDENTIFIER = re.compile(r"\d+|[0-9a-f-]{16,}|\0")
# For a body that is not valid JSON, as when a shell variable stands in it.
_LOOSE_FIELD = re.compile(r'"(\w{1,40})"\s*:\s*(?:"((?:\\.|[^"\\])*)")?')
_XML_DELETION = re.compile(r"<(?:\w+:)?(delete\w*)[\s>]", re.IGNORECASE)
_GRAPHQL_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"?|#.*|[(){}]|\w+\s*:?')
_MUTATION = re.compile(r"\bmutation\b[\s,]*(\w+[\s,]*)?[({@#]")
_SQL_START = re.compile(
    r"(?:^|;)\s{0,80}(drop\s+\w+\s|truncate\s|delete\s+from\s|alter\s+table\s|update\s+\S+\s+set\s)",
    re.IGNORECASE,
)
_LONGEST_SQL = 20_000


@dataclass(frozen=True)
class Request:
    method: str
    url: str  # the scheme may be missing; without a host, it starts with a slash
    headers: tuple[Field, ...] = ()
    bodies: tuple[str, ...] = ()  # a command line may give its body in several pieces

    @classmethod
    def of(cls, method: str, url: str, headers: object, body: object) -> "Request":
        """From a tool's arguments, where the body is text or an object that is sent as JSON."""
        named = headers.items() if isinstance(headers, dict) else ()
        text = body if isinstance(body, str) else json.dumps(body)
        bodies = () if body is None else (text,)
        return cls(method, url, tuple((str(key), str(value)) for key, value in named), bodies)


def destruction(request: Request) -> str:
    """The word by which the request asks to destroy something, or "" if there is none."""
    path, fields = _path_and_fields(request)
    methods = {request.method.strip().upper(), *_overrides(request, fields)}
    if found := methods & _DESTROYING_METHODS:
        return min(found)
    paths = [path]
    for name, value in request.headers:
        if name.lower() in _NAMES_OPERATION | _OVERRIDES_PATH:
            paths.append(value.strip('" '))
    in_path = _in_path_of_read if methods <= _READING_METHODS else _in_path
    found_words = [in_path(_segments(each)) for each in paths]
    if "".join(_segments(path)[-1:]).lstrip("_") in _SEARCHES:  # its fields say what to look for
        fields = [(name, value) for name, value in fields if name.lower() in _HOLDS_QUERY]
    found_words.append(_in_fields(fields, only_reads=methods <= _READING_METHODS))
    return shorten(next(filter(None, found_words), ""), 60)


def hides_a_change(request: Request) -> bool:
    """Whether it holds a mutation, or asks for another method, as with `_method=PUT`."""
    fields = _path_and_fields(request)[1]
    queries = (value for name, value in fields if name.lower() in _HOLDS_QUERY)
    overridden = _overrides(request, fields) - {request.method.upper()}
    return bool(overridden) or any(map(_MUTATION.search, queries))


def destruction_in_data(text: str) -> str:
    """Like `destruction`, for a JSON document that is handed to a program."""
    return shorten(_in_fields(list(_fields(text)), only_reads=False), 60)


def _path_and_fields(request: Request) -> tuple[str, list[Field]]:
    address = _ADDRESS.match(request.url.strip())
    assert address  # every part of the pattern is optional
    fields = parse_qsl(address["query"], keep_blank_values=True)
    return address["path"], fields + [each for body in request.bodies for each in _fields(body)]


def _overrides(request: Request, fields: list[Field]) -> set[str]:
    return {
        value.strip().upper()
        for name, value in (*request.headers, *fields)
        if _OVERRIDES_METHOD.fullmatch(name.strip().lower())
    }


def _segments(path: str) -> list[str]:
    segments = (segment.partition(";")[0] for segment in unquote(path).split("/"))
    return [_HANDLER_ENDING.sub("", segment) for segment in segments if segment.strip(".")]


def _in_path(segments: list[str]) -> str:
    """The action is at the end, or just before its object, as in `/cache/flush/users`."""
    names_after = 0  # later segments, not counting identifiers
    for index, segment in reversed(list(enumerate(segments))):
        action = segment.rpartition(":")[2]  # `/instances/db:reset`
        ending = _FILE_ENDING.search(action)
        if ending and not verbs.destroys(ending[1]):
            action = ""  # a file, such as `cleanup.sh`
        kind = verbs.kind_of(action)
        if kind is Kind.DESTROYS and _is_an_action(action, segments[:index], names_after):
            return action
        if kind and not names_after and verbs.is_one_word(action):
            return ""
        if not _IDENTIFIER.fullmatch(segment) and segment not in ("all", "*"):
            names_after += 1
    return ""


def _is_an_action(word: str, before: list[str], names_after: int) -> bool:
    """Whether a destroying word in a path is an action, and not the name of something."""
    if not names_after or word.lower() in verbs.UNMISTAKABLE:
        return True
    if "repos" in before[-2:]:  # `/repos/OWNER/NAME/issues`
        return False
    if verbs.starts_with_deletion(word):
        return True
    starts_with_verb = verbs.destroys(verbs.words_of(word)[0])
    # `/projects/purge-css/issues` and `/namespaces/cleanup/pods` pick one of a collection.
    follows_collection = bool(before) and before[-1].endswith("s")
    is_a_name = follows_collection and ("-" in word or word.lower() in _ALSO_NOUNS)
    return names_after == 1 and starts_with_verb and not is_a_name


def _in_path_of_read(segments: list[str]) -> str:
    """A GET of `/docs/delete` fetches a page, but some servers act on one of `/users/7/delete`."""
    last_two = [segment.lower() for segment in segments[-2:]]
    if not any(map(_IDENTIFIER.fullmatch, last_two)):
        return ""
    return next((segment for segment in last_two if segment in verbs.UNMISTAKABLE), "")


def _fields(body: str) -> Iterator[Field]:
    """Each name in a body, at any depth, with its text. A body without names has the name ""."""
    start = body.lstrip()[:1]
    if start == "<":
        yield from (("action", name) for name in _XML_DELETION.findall(body))
    elif start in ("{", "["):
        try:
            yield from _json_fields(json.loads(body))
        except (ValueError, RecursionError):  # or one document on each line
            for name, text in _LOOSE_FIELD.findall(body):
                yield name, text.replace("\\n", "\n").replace('\\"', '"')
    else:
        yield "", body
        yield from parse_qsl(body, keep_blank_values=True)


def _json_fields(document: object) -> Iterator[Field]:
    pending = [("", document)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, list):
            pending += [(name, item) for item in value]
        elif isinstance(value, dict):
            pending += value.items()
            yield name, ""
        elif name and value not in (False, None):
            yield name, str(value)


def _in_fields(fields: list[Field], *, only_reads: bool) -> str:
    if action := verbs.chosen_action(fields, only_reads=only_reads):
        return action
    for name, value in fields:
        if name.lower() in _DELETING_KEYS and value.lower() not in ("false", "0"):
            return name
        if name.lower() in _HOLDS_QUERY:
            # In a GET, `q=drop table` is a search.
            statement = "" if only_reads and name == "q" else _in_sql(value)
            if found := statement or _in_graphql(value):
                return found
    return ""


def _in_sql(text: str) -> str:
    if not (start := _SQL_START.search(text)):
        return ""
    # In proportion to its length, since one call can hold any number of such fields.
    allowance = Allowance(10 * len(text))
    if len(text) > _LONGEST_SQL or read_sql(text, "postgres", allowance).riskiest.risk.always_asks:
        return start[1].split()[0]
    return ""


def _in_graphql(text: str) -> str:
    """Only a mutation's own fields are operations: not their arguments, aliases or results."""
    if "mutation" not in text:
        return ""
    braces = parentheses = 0
    mutating = False
    for token in map(str.strip, _GRAPHQL_TOKEN.findall(text)):
        if token in ("(", ")"):
            parentheses += 1 if token == "(" else -1
        elif parentheses or token[0] in '"#' or token.endswith(":"):
            continue
        elif token in ("{", "}"):
            braces += 1 if token == "{" else -1
        elif braces == 0 and token in ("mutation", "fragment", "query"):
            mutating = token != "query"
        elif mutating and _is_destroying_field(token, braces):
            return token
    return ""


def _is_destroying_field(name: str, depth: int) -> bool:
    """Below the top, a field may be an operation in a group, or a result such as `resetAt`."""
    if depth < 1 or not verbs.destroys(name):
        return False
    return depth == 1 or verbs.words_of(name)[0] in verbs.UNMISTAKABLE
