"""Short-term memory: the part of a run's history that a model is sent.

The window grows until it is full. Then its older part is replaced by a digest, which is called a
compaction. Between two compactions each request begins with the previous request, so providers can
cache it.
"""

from dataclasses import replace
from typing import Any

from runs.models import Run
from runs.planners.model import history
from runs.planners.model.digest import digest
from runs.planners.model.request import Exchange, Request, clip, size_of

_SHORTEST_RESULT = 100
_LONGEST_DIGEST = 24_000


class Window:
    def __init__(self, run: Run) -> None:
        self.run = run
        compactions = run.turns.filter(compaction__isnull=False).order_by("seq")
        last = compactions.values_list("compaction", flat=True).last() or {}
        self.first_seq: int = last.get("first_seq", 0)
        self.digest: str = last.get("digest", "")
        self.exchanges: list[Exchange] = []

    def catch_up(self, room: int) -> None:
        """Read the new turns. A turn whose calls all have results never changes."""
        after = self.exchanges[-1].seq + 1 if self.exchanges else self.first_seq
        self.exchanges += history.exchanges(self.run, after, room)

    def fill(self, request: Request, room: int) -> tuple[Request, dict[str, Any] | None]:
        """Return the request with as much history as fits, and the compaction if one was needed."""
        if (filled := self._with_history(request)).size <= room or not self.exchanges:
            return filled, None
        free = room - request.size
        self.digest = digest(self.run, min(free // 3, _LONGEST_DIGEST))
        # The latest turn has the results to act on, so it is squeezed in rather than left out.
        latest = _squeezed(self.exchanges[-1], free - size_of(self.digest))
        kept = [latest] if latest else []
        for exchange in reversed(self.exchanges[:-1] if latest else []):
            if sum(each.size for each in (*kept, exchange)) > free // 3:
                break
            kept.insert(0, exchange)
        self.first_seq = kept[0].seq if kept else self.exchanges[-1].seq + 1
        self.exchanges = kept
        return self._with_history(request), {"first_seq": self.first_seq, "digest": self.digest}

    def _with_history(self, request: Request) -> Request:
        opening = f"{request.opening}\n\n{self.digest}".rstrip()
        return replace(request, opening=opening, exchanges=tuple(self.exchanges))


def _squeezed(exchange: Exchange, size: int) -> Exchange | None:
    """Cut a turn's results to fit `size`. Returns None if even the reply does not fit."""
    if exchange.size <= size:
        return exchange
    bare = replace(exchange, results=[replace(result, text="") for result in exchange.results])
    each = (size - bare.size) // max(len(exchange.results), 1)
    if each < _SHORTEST_RESULT or not exchange.results:
        return None
    return replace(bare, results=[replace(r, text=clip(r.text, each)) for r in exchange.results])
