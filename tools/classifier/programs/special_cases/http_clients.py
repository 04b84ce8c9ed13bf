"""The HTTP requests that a command line makes with curl, wget, httpie or `gh api`."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlencode

from tools.classifier.http_requests import Field, Request
from tools.classifier.programs.arguments import Arguments, sort_arguments
from tools.classifier.programs.judgement import UNKNOWN, Circumstances
from tools.classifier.programs.tables import ProgramMark
from tools.workspace.paths import Zone

_MOST_READ = 200_000  # characters, of all the files that one command sends
_MOST_METHODS = 8
_MOST_WITH_BODIES = 4
_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "PURGE", "MOVE"})
_CURL_DATA = ("-d", "--data", "--data-binary", "--data-ascii", "--data-urlencode", "--json")
_CURL_TEXT = ("--data-raw", "-F", "--form", "--form-string")
_CURL_SETTING = re.compile(r"^[ \t]*([\w-]+)[ \t=:]*(.*)", re.MULTILINE)


@dataclass
class _Files:
    """Reads the files that a command sends, if they are the workspace's and hold no secrets."""

    context: Circumstances
    left: int = _MOST_READ

    def text_or_file(self, value: str) -> str:
        return self.read(value[1:]) if value.startswith("@") else value

    def read(self, name: str) -> str:
        if not self.left:
            return ""
        text = self.context.stdin[: self.left] if name == "-" else self._start_of(name)
        self.left -= len(text)
        return text

    def _start_of(self, name: str) -> str:
        if self.context.remote or UNKNOWN in name or len(name) > 4_096:
            return ""
        place = self.context.workspace_paths.locate(name, self.context.cwd)
        if place.zone is not Zone.WORKSPACE or place.secret or not os.path.isfile(place.path):
            return ""
        try:
            with place.path.open(encoding="utf-8", errors="replace") as file:
                return file.read(self.left)
        except OSError:
            return ""


def requests_of(arguments: Arguments, context: Circumstances) -> list[Request]:
    marks, files = arguments.program.marks, _Files(context)
    if ProgramMark.CURL in marks:
        return _curl(_with_config(arguments, files), files)
    if ProgramMark.WGET in marks:
        return _wget(arguments, files)
    if ProgramMark.HTTPIE in marks:
        return _httpie(arguments, files)
    return _api(arguments, files) if ProgramMark.API in marks else []


def _with_config(arguments: Arguments, files: _Files) -> Arguments:
    """With the options that the files of `curl -K` hold, one on each line."""
    words = []
    for name in arguments.values_of("-K", "--config"):
        for option, value in _CURL_SETTING.findall(files.read(name)):
            words.append(option if option.startswith("-") else f"--{option}")
            words += [value.strip().strip('"').replace('\\"', '"')] if value else []
    if not words:
        return arguments
    return sort_arguments(arguments.name, arguments.program, [*words, *arguments.words])


def _curl(arguments: Arguments, files: _Files) -> list[Request]:
    bodies = [files.text_or_file(value) for value in arguments.values_of(*_CURL_DATA)]
    bodies += arguments.values_of(*_CURL_TEXT)
    methods = arguments.values_of("-X", "--request")
    if not methods or arguments.has("--next", "-:"):
        posts = bool(bodies) and not arguments.has("-G", "--get")
        methods.append("PUT" if arguments.has("-T", "--upload-file") else _usual(posts))
    queries = arguments.values_of("--url-query")
    urls = arguments.values + arguments.values_of("--url")
    return _each(methods, urls, arguments.values_of("-H", "--header"), bodies + queries)


def _wget(arguments: Arguments, files: _Files) -> list[Request]:
    bodies = arguments.values_of("--post-data", "--body-data")
    bodies += [files.read(name) for name in arguments.values_of("--post-file", "--body-file")]
    methods = arguments.values_of("--method")
    for setting in arguments.values_of("-e", "--execute"):
        name, _, value = map(str.strip, setting.partition("="))
        if name.lower() == "method":
            methods.append(value)
        elif name.lower().endswith("data"):
            bodies.append(value)
    headers = arguments.values_of("--header")
    return _each(methods or [_usual(bool(bodies))], arguments.values, headers, bodies)


def _httpie(arguments: Arguments, files: _Files) -> list[Request]:
    """`http [METHOD] URL [Header:value] [name==query] [name=text] [name:=json]`."""
    methods = [value for value in arguments.values if value.upper() in _METHODS]
    rest = [each for each in arguments.operands if each.value not in methods]
    # An operand after an unknown option may be that option's value, so the next may be the URL.
    count = next((at for at, each in enumerate(rest, 1) if not each.doubtful), len(rest))
    urls = [each.value for each in rest[:count]]
    headers, queries, bodies = arguments.values_of("-h"), [], arguments.values_of("--raw")
    for item in (each.value for each in rest[1:]):
        name, equals, value = item.partition("=")
        if ":" in name.removesuffix(":") and not item.startswith(("http:", "https:")):
            headers.append(item)
        elif value.startswith("="):
            queries.append(name + value)
        elif equals:
            bodies.append(_field(name.removesuffix(":"), files.text_or_file(value)))
        elif item.startswith("@"):
            bodies.append(files.read(item[1:]))
    if files.context.stdin.strip(UNKNOWN):
        bodies.append(files.context.stdin)
    methods += arguments.values_of("-m", "--method")
    return _each(methods or [_usual(bool(bodies))], urls, headers, bodies + queries)


def _api(arguments: Arguments, files: _Files) -> list[Request]:
    """`gh api PATH` and its like, which know their host."""
    given = arguments.values_of("-f", "--raw-field", "-F", "--field")
    pairs = (value.partition("=") for value in given)
    bodies = [_field(name, files.text_or_file(value)) for name, _, value in pairs]
    bodies += [files.read(name) for name in arguments.values_of("--input")]
    bodies += [files.text_or_file(value) for value in arguments.values_of("-b", "--body")]
    methods = arguments.values_of("-X", "-m", "--method") or [_usual(bool(bodies))]
    named = arguments.values + arguments.values_of("-u", "--url", "--uri")
    urls = [url if "://" in url else f"/{url}" for url in named]
    return _each(methods, urls, arguments.values_of("-H", "--header", "--headers"), bodies)


def _usual(has_body: bool) -> str:
    return "POST" if has_body else "GET"


def _each(
    methods: list[str], urls: list[str], headers: list[str], bodies: list[str]
) -> list[Request]:
    """Every method with every URL. The headers and bodies go with the first few."""
    requests: list[Request] = []
    for method in list(dict.fromkeys(methods))[-_MOST_METHODS:]:
        for url in dict.fromkeys(urls or [""]):
            if len(requests) < _MOST_WITH_BODIES:
                requests.append(Request(method, url, _headers(headers), tuple(bodies)))
            else:
                requests.append(Request(method, url))
    return requests


def _headers(lines: Iterable[str]) -> tuple[Field, ...]:
    pairs = (line.partition(":") for line in lines)
    return tuple((name.strip(), value.strip()) for name, _, value in pairs)


def _field(name: str, value: str) -> str:
    return urlencode({name: value})
