"""Making room in a full window: older turns give way to a digest and the model's own summary.

This is a turn of its own, so a summary that has been paid for survives a crash or an outage.
"""

from collections.abc import Sequence
from dataclasses import replace

from runs.planners.base import Reply, Thinking, Thought, Unavailable
from runs.planners.model import prompts
from runs.planners.model.asking import ask
from runs.planners.model.digest import digest
from runs.planners.model.request import Exchange, Request, clip, size_of
from runs.planners.model.settings import ModelChoice
from runs.planners.model.window import Compaction, Window
from tools.core.text import storable

_LONGEST_DIGEST = 24_000
_SUMMARY_BYTES = range(1000, 8001)  # a shorter one is not worth a request
_BYTES_PER_WORD = 10  # leaves a margin, as models count badly


def compact(window: Window, model: ModelChoice, too_long: Request, free: int) -> Thinking:
    """`free` is the bytes that the rest of the request leaves for the history."""
    for_summary = min(free // 6, _SUMMARY_BYTES[-1]) if free // 6 >= _SUMMARY_BYTES[0] else 0
    text = digest(window.run, min(free // 3, _LONGEST_DIGEST))
    for_turns = max(free - size_of(text, "", "") - for_summary, 0)
    kept = _latest_that_fit(window.exchanges, for_turns, free // 3)
    plan = Compaction(
        first_seq=kept[0].seq if kept else window.run.seq + 1,
        digest=text,
        summary=clip(window.compaction.summary, for_summary) if for_summary else "",
        cut={
            latest.seq: for_turns
            for latest in window.exchanges[-1:]
            if latest.size > for_turns or latest.seq in window.compaction.cut
        },
        free=free,
    )
    dropped = too_long.exchanges[: len(too_long.exchanges) - len(kept)]
    request = _request_for_a_summary(too_long, dropped, for_summary, window.room)

    async def think() -> Reply:
        said = await _summarize(model, request) if request else Thought()
        summary = clip(storable(said.text).strip(), for_summary) or plan.summary
        stored = plan.model_copy(update={"summary": summary}).model_dump(mode="json")
        return Reply([], replace(said, text="", reasoning="", transcript="", compaction=stored))

    return think


def _latest_that_fit(exchanges: Sequence[Exchange], most: int, wanted: int) -> list[Exchange]:
    """The latest turn has the results to act on, so it is cut to `most` rather than left out."""
    latest = exchanges[-1].cut_to(most) if exchanges else None
    if latest is None:
        return []
    kept = [latest]
    for exchange in reversed(exchanges[:-1]):
        if sum(each.size for each in (*kept, exchange)) > wanted:
            break
        kept.insert(0, exchange)
    return kept


def _request_for_a_summary(
    too_long: Request, dropped: Sequence[Exchange], size: int, room: int
) -> Request | None:
    """It begins as the last request did, tools included, so that the provider's cache serves it."""
    prompt = prompts.SUMMARIZE.format(words=size // _BYTES_PER_WORD)
    bare = replace(too_long, exchanges=(), prompt=prompt, pictures=(), insist_on="")
    fitting, free = list(dropped), room - bare.size
    excess = sum(each.size for each in fitting) - free
    if fitting and (cut := fitting[-1].cut_to(fitting[-1].size - excess)):
        fitting[-1] = cut
    while fitting and sum(each.size for each in fitting) > free:  # the model is now a smaller one
        del fitting[0]
    return replace(bare, exchanges=fitting) if size and fitting else None


async def _summarize(model: ModelChoice, request: Request) -> Thought:
    """Any call in the reply is dropped. If the model cannot summarize, the digest has to do."""
    try:
        reply = await ask(model, request)
    except Unavailable as outage:
        if outage.passing:
            raise
        return Thought()
    assert reply.thought
    return reply.thought
