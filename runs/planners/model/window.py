"""Short-term memory: the part of a conversation's history that a model is sent.

The window spans the conversation's runs, and grows until it is full. Then `compaction` replaces its
older part. Between two compactions each request begins with the previous request, so providers can
cache it. A child run, and a runbook's steps, have only their own run's history.
"""

from dataclasses import dataclass, replace

from django.db.models import QuerySet
from pydantic import BaseModel

from runs.models import MODEL, Run, Turn
from runs.planners.model import history
from runs.planners.model.openings import Opening
from runs.planners.model.request import Exchange, Picture, Request, paragraphs


class Compaction(BaseModel):
    """What `Turn.compaction` holds. From that turn on, the window begins in that turn's run."""

    first_seq: int = 0  # of the first turn that is kept
    digest: str = ""
    summary: str = ""  # the model's own notes
    cut: dict[int, int] = {}  # turns that the model did not get whole, with the bytes left to them
    free: int = 0  # the bytes that were left for the history

    @property
    def text(self) -> str:
        notes = f"# Your notes on the turns that are left out\n{self.summary}"
        return paragraphs(self.digest, notes if self.summary else "")


@dataclass
class Chapter:
    """One run's part of the window."""

    run: Run
    exchanges: list[Exchange]


def earlier_runs(run: Run) -> QuerySet[Run]:
    """The runs whose history `run` continues."""
    if run.parent_id or run.planner != MODEL:
        return Run.objects.none()
    return Run.objects.filter(
        conversation=run.conversation_id,
        parent=None,
        planner=MODEL,
        pruned_at=None,
        created_at__lt=run.created_at,
    )


class Window:
    def __init__(self, run: Run, room: int, *, sees: bool) -> None:
        """`room` is the bytes that a request may have, and `sees` whether it may have images."""
        self.run, self.room, self.sees = run, room, sees
        earlier = earlier_runs(run)
        turn = _last_compaction(run.turns.all())
        turn = turn or _last_compaction(Turn.objects.filter(run__in=earlier))
        self.compaction = Compaction.model_validate(turn.compaction) if turn else Compaction()
        # Compacting again would gain nothing until there has been another turn.
        self._compacted_at = turn.seq if turn and turn.run_id == run.pk else 0
        if turn:
            earlier = earlier.filter(created_at__gte=turn.run.created_at)
        self.chapters = [Chapter(each, []) for each in [*earlier.order_by("created_at"), run]]
        for chapter in self.chapters[:-1]:
            self._read_new_turns(chapter)

    @property
    def exchanges(self) -> list[Exchange]:
        """Those of the run itself."""
        return self.chapters[-1].exchanges

    def can_be_compacted(self, free: int) -> bool:
        """`free` is the bytes left for the history. A message or a smaller model leaves fewer."""
        has_a_new_turn = any(each.seq > self._compacted_at for each in self.exchanges[-1:])
        has_shrunk = bool(self._compacted_at) and free < self.compaction.free
        return len(self.chapters) > 1 or has_a_new_turn or has_shrunk

    def catch_up(self) -> None:
        """Read the new turns. A turn whose calls all have results never changes."""
        self._read_new_turns(self.chapters[-1])

    def has_told(self, news: str) -> bool:
        return any(news in each.prompt for chapter in self.chapters for each in chapter.exchanges)

    def fill(self, request: Request, own: Opening, free: int) -> Request:
        """Add the history to a request. `own` opens this run, and `free` is as for `Opening.of`."""
        earlier = [Opening.of(each.run, free, sees=self.sees) for each in self.chapters[:-1]]
        first, *later = [*earlier, own]
        exchanges = list(self.chapters[0].exchanges)
        known_recon, untold = first.recon, ""
        unshown: list[Picture] = []
        for chapter, opening in zip(self.chapters[1:], later, strict=True):
            # A run that ended before its first turn is told of together with the next one.
            untold = paragraphs(untold, opening.after(known_recon))
            unshown += opening.enclosure.pictures
            known_recon = opening.recon or known_recon
            if chapter.exchanges:
                leading, *rest = chapter.exchanges
                prompt, pictures = paragraphs(untold, leading.prompt), [*unshown, *leading.pictures]
                exchanges += [replace(leading, prompt=prompt, pictures=pictures), *rest]
                untold, unshown = "", []
        return replace(
            request,
            opening=paragraphs(first.text, self.compaction.text),
            opening_pictures=first.enclosure.pictures,
            exchanges=tuple(exchanges),
            prompt=paragraphs(untold, request.prompt),
            pictures=[*unshown, *request.pictures],
        )

    def _read_new_turns(self, chapter: Chapter) -> None:
        start = self.compaction if chapter is self.chapters[0] else Compaction()
        after = chapter.exchanges[-1].seq + 1 if chapter.exchanges else start.first_seq
        for exchange in history.exchanges(chapter.run, after, self.room, sees=self.sees):
            cut = exchange.cut_to(start.cut[exchange.seq]) if exchange.seq in start.cut else None
            chapter.exchanges.append(cut or exchange)


def turns_cut_in(runs: QuerySet[Run]) -> list[str]:
    """Return the ids of the turns whose results a compaction cut, or left out unread."""
    compactions = Turn.objects.filter(run__in=runs, compaction__isnull=False)
    cuts = compactions.values_list("run", "compaction__cut")
    named = {(run, int(seq)) for run, cut in cuts for seq in cut or ()}
    turns = Turn.objects.filter(run__in=runs, seq__in=[seq for _, seq in named])
    return [pk for pk, run, seq in turns.values_list("pk", "run", "seq") if (run, seq) in named]


def _last_compaction(turns: QuerySet[Turn]) -> Turn | None:
    compactions = turns.filter(compaction__isnull=False).only("run", "seq", "compaction")
    return compactions.order_by("run__created_at", "seq").last()
