"""What the plug-ins offer. A broken plug-in is reported, and the others still load."""

import inspect
import logging
import re
import traceback
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from tools.base import Assessment, Effect, Result, Tool
from tools.context import Context
from tools.core.errors import Interrupted
from tools.core.signatures import Signature
from tools.core.text import as_output, shorten
from tools.external.plugins import loading, pool
from tools.external.plugins.api import ObserverMark, PlannerMark, ServiceMark, ToolMark, mark_of
from tools.external.plugins.pool import Address
from tools.registry import own_tools

logger = logging.getLogger(__name__)

_BUILT_IN_PLANNERS = ("model", "runbook", "service", "gate", "outcome", "draft-review")


@dataclass(frozen=True)
class PluginPlanner:
    address: Address
    timeout: float


@dataclass(frozen=True)
class Service:
    mark: ServiceMark
    observers: dict[str, Address]  # by trigger


@dataclass
class Catalog:
    tools: dict[str, Tool] = field(default_factory=dict)
    planners: dict[str, PluginPlanner] = field(default_factory=dict)
    services: dict[str, Service] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def add(self, source: str) -> None:
        """Add everything that a plug-in offers. If this raises, nothing was added."""
        own = Catalog()
        for attribute, thing in vars(loading.load(source)).items():
            address = Address(source, attribute)
            match mark_of(thing):
                case ToolMark() as mark:
                    own.tools[thing.__name__] = as_tool(thing.__name__, thing, mark, address)
                case PlannerMark(timeout):
                    own.planners[thing.__name__] = PluginPlanner(address, timeout)
                case ServiceMark() as declared:
                    own._add_service(thing, declared, address)
        _require_free(own.services, [*self.services])
        _require_free(own.tools, [*own_tools(), *self.tools])
        _require_free(own.planners, [*_BUILT_IN_PLANNERS, *self.planners])
        self.tools |= own.tools
        self.planners |= own.planners
        self.services |= own.services

    def _add_service(self, kind: type, declared: ServiceMark, address: Address) -> None:
        observers: dict[str, Address] = {}
        self.services[declared.id] = Service(declared, observers)
        for name, method in inspect.getmembers(kind):
            match mark_of(method):
                case ObserverMark(triggers):
                    observers |= dict.fromkeys(triggers, replace(address, method=name))
                case ToolMark() as mark:
                    _require_free({name: method}, [*self.tools])
                    if mark.reconcile and not hasattr(kind, str(mark.reconcile)):
                        raise ValueError(
                            f"{name}: there is no method {mark.reconcile!r} to reconcile with."
                        )
                    tool = as_tool(name, method, mark, replace(address, method=name))
                    # This raises if the key names an argument that the method does not have.
                    mark.key.format_map(dict.fromkeys(tool.schema["properties"], 0))
                    assess = partial(_assess_capability, name, declared, mark)
                    self.tools[name] = replace(
                        tool, predicate=assess, origin=f"service {declared.id}"
                    )


@cache
def catalog(folder: Path) -> Catalog:
    found = Catalog()
    for source in loading.sources(folder):
        try:
            found.add(source)
        except (Exception, SystemExit) as error:
            lines = [
                f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == source
            ]
            where = source + "".join(f", line {number}" for number in lines[-1:])
            found.problems.append(f"{where}: {type(error).__name__}: {shorten(str(error), 300)}")
            logger.error("A plug-in is left out. %s", found.problems[-1])
    return found


def as_tool(name: str, function: Any, mark: ToolMark, address: Address) -> Tool:
    signature = Signature.of(function)
    wary = mark.approval is not None and mark.effect is Effect.IRREVERSIBLE
    return Tool(
        name,
        signature.description,
        signature.schema,
        signature.parse,
        partial(_call_warily if wary else _call, address, "call"),
        mark.risk,
        mark.effect,
        mark.timeout,
        reconcile=partial(_call, address, "reconcile") if mark.reconcile else None,
        origin=f"plug-in {Path(address.source).name}",
    )


def _assess_capability(
    name: str, declared: ServiceMark, mark: ToolMark, _: Context, /, **arguments: Any
) -> Assessment:
    return Assessment(
        mark.risk,
        (f"It is a capability of the service {declared.id}, declared {mark.risk}.",),
        forbidden=""
        if name in declared.capabilities
        else f"The service {declared.id} does not list it.",
        approval=mark.approval,
        key=mark.key.format_map(arguments),
    )


def _call(address: Address, action: str, context: Context, /, **arguments: Any) -> Result | None:
    given = {"workspace": str(context.root), "key": context.idempotency_key, "run": context.run_id}
    value, emitted = pool.ask(
        address, action, {**given, "args": to_jsonable_python(arguments)}, context.checkpoint
    )
    if action == "reconcile" and value is None:
        return None
    return Result(as_output(value), emitted=emitted)


def _call_warily(address: Address, action: str, context: Context, /, **args: Any) -> Result | None:
    """Call an irreversible capability, and treat a crash as an unknown outcome.

    A plain failure would free the call's key, and the next trigger would repeat the action.
    """
    try:
        return _call(address, action, context, **args)
    except pool.Crashed as crash:
        raise Interrupted(f"It may have acted before it raised {crash}") from None


def _require_free(names: dict[str, Any], taken: list[str]) -> None:
    for name in names:
        if name in taken or name.startswith("helix_"):
            raise ValueError(f"The name {name!r} is taken.")
        if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            raise ValueError(f"The name {name!r} must be up to 64 ASCII letters, digits and _.")
