"""The tasks that a plan's card shows at once. A long plan is read a page at a time."""

from dataclasses import dataclass

from django.core.paginator import Paginator

from runs.shapes.card_details import ShownTask
from tools.core.risk import Risk

_MOST_TASKS = 100
_MOST_CHARACTERS = 100_000


@dataclass(frozen=True)
class PlanPage:
    tasks: dict[int, ShownTask]  # by their numbers in the plan
    total: int
    number: int
    pages: int

    @classmethod
    def of(cls, tasks: list[ShownTask], wanted: str | None) -> "PlanPage":
        """Approving a plan approves its known calls, so the first page hides no risky task."""
        pages = Paginator(_split(tasks), per_page=1)
        page = pages.get_page(wanted)
        shown = page[0]
        if page.number == 1:
            shown |= {number: t for number, t in enumerate(tasks, 1) if t.risk > Risk.WRITE}
        return cls(shown, len(tasks), page.number, pages.count)


def _split(tasks: list[ShownTask]) -> list[dict[int, ShownTask]]:
    pages: list[dict[int, ShownTask]] = [{}]
    characters = 0
    for number, task in enumerate(tasks, 1):
        if len(pages[-1]) == _MOST_TASKS or characters > _MOST_CHARACTERS:
            pages.append({})
            characters = 0
        pages[-1][number] = task
        characters += len(task.model_dump_json())
    return pages
