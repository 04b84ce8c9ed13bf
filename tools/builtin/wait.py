"""The `wait` tool."""

from typing import Annotated

from pydantic import Field

from tools.base import Assessment, Effect
from tools.context import Context
from tools.core.risk import Risk
from tools.registry import tool

LONGEST_WAIT = 7 * 24 * 3600


def _assess(context: Context, seconds: float) -> Assessment:
    return Assessment(Risk.SAFE, ("only waits",), delay=seconds)


@tool(risk=Risk.SAFE, effect=Effect.NONE, predicate=_assess, quick_to_assess=True)
def wait(context: Context, seconds: Annotated[float, Field(ge=0, le=LONGEST_WAIT)]) -> str:
    """Wait for something outside the run, such as a deployment. It costs no working time.

    Args:
        seconds: How long to wait.
    """
    # The controller has already slept for `delay`: a sleeping run holds no thread.
    return f"Waited {seconds:g} seconds."
