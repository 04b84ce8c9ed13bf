"""Trying a model with one small request, which asks for a tool call as a run's requests do."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from runs.cluster.executor import model_loop
from runs.planners.base import Unavailable
from runs.planners.model.asking import ask, study
from runs.planners.model.request import Function, Request
from runs.planners.model.settings import ModelChoice

_PATIENCE = 45
_SCHEMA = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
_ECHO = Function("echo", "Say a word.", _SCHEMA)
_REQUEST = Request("This is a test of the connection.", [_ECHO], "Call echo with the word OK.")
_NO_CALL = "It did not make the tool call that it was asked for, and Helix works by tool calls."


@dataclass(frozen=True)
class Trial:
    problem: str = ""  # why it cannot be used
    finding: str = ""
    warnings: Sequence[str] = ()


def try_out(choice: ModelChoice) -> Trial:
    sent = asyncio.run_coroutine_threadsafe(_try_out(choice), model_loop())
    try:
        return sent.result(_PATIENCE)
    except Unavailable as error:
        return Trial(str(error))
    except TimeoutError:
        sent.cancel()
        return Trial(f"The model {choice.name} did not answer within {_PATIENCE} seconds.")


async def _try_out(choice: ModelChoice) -> Trial:
    await study(choice)
    reply = await ask(choice, _REQUEST)
    assert reply.thought
    called = any(each.tool == _ECHO.name and not each.flaw for each in reply.proposals)
    finding = (
        f"{choice.name} answers{' and calls tools' if called else ''}. Helix uses a context of "
        f"{choice.window:,} tokens, and sends it {'images' if choice.sees_images else 'no images'}."
    )
    return Trial("", finding, [*([] if called else [_NO_CALL]), *reply.thought.warnings])
