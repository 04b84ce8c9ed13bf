"""The main module of a process in the pool. It reads requests and writes answers, one a line."""

import asyncio
import inspect
import json
import os
import select
import signal
import threading
import traceback
from functools import cache
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from tools.core.errors import ToolError
from tools.core.signatures import Signature
from tools.external.plugins import loading
from tools.external.plugins.api import Choose, Context, Move, Scene, Seen, ToolMark, Use, mark_of


def main() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a plug-in prints goes to the log
    threading.Thread(target=_die_with_the_worker, args=[requests.fileno()], daemon=True).start()
    for line in requests:
        try:
            answer = {
                "result": to_jsonable_python(
                    _answer(**json.loads(line)), fallback=str, bytes_mode="base64"
                )
            }
        except ToolError as error:
            answer = {"error": str(error)}
        except Exception as error:
            traceback.print_exc()
            answer = {"crash": f"{type(error).__name__}: {error}"}
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()


def _die_with_the_worker(descriptor: int) -> None:
    """End this process when its worker dies.

    Another worker will ask what became of the call, so the call must not still be running.
    """
    hangup = select.poll()
    hangup.register(descriptor, 0)
    hangup.poll()
    os.killpg(0, signal.SIGKILL)


def _answer(address: dict[str, str], action: str, **given: Any) -> Any:
    marked = getattr(loading.load(address["source"]), address["attribute"])
    if action == "plan":
        return _plan(marked, **given)
    if action == "observe":
        return _observe(marked, address["method"], given["payload"])
    owner = marked() if address["method"] else None
    marked = getattr(marked, address["method"]) if owner else marked
    mark = mark_of(marked)
    assert isinstance(mark, ToolMark)
    target: Any = mark.reconcile if action == "reconcile" else address["method"] or marked
    function = getattr(owner, target) if owner else target
    arguments = _signature(marked).parse(given["args"])
    context = Context(Path(given["workspace"]), given["key"], given["run"])
    if "context" in inspect.signature(function).parameters:
        arguments["context"] = context
    os.chdir(context.workspace)
    return _finished(function(**arguments)), context._emitted


def _observe(kind: type, method: str, payload: Any) -> dict[str, Any]:
    """An observer's decision, as a question and options. A settled one has an empty question."""

    def refuse(*_: Any, **__: Any) -> None:
        raise ToolError(
            "An observer only proposes. Return Use(NAME, ARGUMENTS) instead of calling it."
        )

    capabilities = (
        name for name, each in inspect.getmembers(kind) if isinstance(mark_of(each), ToolMark)
    )
    disarmed = type(kind.__name__, (kind,), dict.fromkeys(capabilities, refuse))
    decided = _finished(getattr(disarmed(), method)(payload))
    choice = decided if isinstance(decided, Choose) else Choose("", {"": decided})
    options = {
        name: [uses] if isinstance(uses, Use) else uses or []
        for name, uses in choice.options.items()
    }
    if not options or not all(
        isinstance(uses, list | tuple) and all(isinstance(u, Use) for u in uses)
        for uses in options.values()
    ):
        raise ToolError("An observer must give a Use or several, a Choose with options, or None.")
    return {"question": choice.question, "options": options}


def _plan(function: Any, results: list[dict[str, Any]], **rest: Any) -> Move:
    move = _finished(function(Scene(results=[Seen(**each) for each in results], **rest)))
    if not isinstance(move, Move):
        raise ToolError(f"A planner must give a Move, not {type(move).__name__}.")
    return move


def _finished(returned: Any) -> Any:
    return asyncio.run(returned) if inspect.iscoroutine(returned) else returned


_signature = cache(Signature.of)

if __name__ == "__main__":
    main()
