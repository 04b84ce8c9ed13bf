"""Helix's own tools, and finding any tool by its name."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib import import_module

from tools.base import Assessment, Effect, Forecast, Tool
from tools.core.errors import Refused
from tools.core.risk import Risk
from tools.core.signatures import Signature
from tools.core.text import suggest

DEFAULT_GRANTS = ("read_file", "list_files", "search", "write_file", "edit_file", "shell", "wait")
WITH_SHELL = "process"  # it comes with the grant of `shell`, and has none of its own
_BUILT_IN = (
    *("files.read", "files.search", "files.write"),
    *("shell.tool", "wait", "sql.tool", "http"),
)

Source = Callable[[], Mapping[str, Tool]]

_own: dict[str, Tool] = {}
_sources: list[Source] = []


class UnknownTool(Refused):
    pass


def tool(
    *,
    risk: Risk,
    effect: Effect = Effect.IRREVERSIBLE,
    timeout: float = 60,
    predicate: Callable[..., Assessment] | None = None,
    reconcile: Callable[..., object] | None = None,
    foresee: Callable[..., Forecast] | None = None,
    quick_to_assess: bool = False,
    side_by_side: bool = False,
) -> Callable[[Callable[..., object]], Tool]:
    """Register a function as a tool of Helix's own. Its first parameter takes the Context.

    The other parameters give the schema, and the docstring the descriptions. `predicate` takes
    the same parameters and assesses one call; without it every call has `risk`.
    """

    def register(function: Callable[..., object]) -> Tool:
        name = function.__name__
        signature = Signature.of(function)
        if name in _own:
            raise ValueError(f"There already is a tool named {name!r}.")
        described = (name, signature.description, signature.schema, signature.parse)
        _own[name] = Tool(
            *described,
            function,
            risk,
            effect,
            timeout,
            predicate,
            reconcile,
            foresee,
            quick_to_assess=quick_to_assess,
            side_by_side=side_by_side,
        )
        return _own[name]

    return register


def add_source(source: Source) -> None:
    """Add a source of tools. It is asked only for names that earlier sources do not have."""
    _sources.append(source)


def own_tools() -> Mapping[str, Tool]:
    _load()
    return _own


def all_tools() -> Mapping[str, Tool]:
    found: dict[str, Tool] = {}
    for source in reversed([own_tools, *_sources]):
        found |= source()
    return dict(sorted(found.items()))


def tools_named(names: Iterable[str]) -> dict[str, Tool]:
    """The named tools that exist, sorted so that all of a model's requests begin alike."""
    return {name: found for name in sorted(names) if (found := _look_up(name))}


def grant_for(name: str) -> str:
    """Return the grant that a tool needs."""
    return "shell" if name == WITH_SHELL else name


def find_tool(name: str) -> Tool:
    if found := _look_up(name):
        return found
    raise UnknownTool(f"There is no tool named {name!r}. {suggest(name, all_tools())}")


def _look_up(name: str) -> Tool | None:
    return next(filter(None, (source().get(name) for source in (own_tools, *_sources))), None)


@cache
def _load() -> None:
    for module in _BUILT_IN:
        import_module(f"tools.builtin.{module}")
