"""Lines that scroll, and on a terminal the task list that stays below them."""

from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from helix_operator.shapes import Run, Task
from helixsite.terminal.text import line

_MARKS = {
    "pending": ("[ ]", ""),
    "in_progress": ("[>]", "bold cyan"),
    "completed": ("[x]", "green"),
    "failed": ("[!]", "red"),
    "skipped": ("[-]", "dim"),
}
_MOST_TASKS = 12


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self._console = Console(file=stream, force_terminal=stream.isatty())
        self._live: Live | None = None

    @property
    def is_live(self) -> bool:
        return self._console.is_terminal and not self._console.is_dumb_terminal

    def show(self, *lines: Text) -> None:
        if lines:
            # The terminal wraps, so that a URL or a command can be copied whole.
            text = Text("\n").join(lines)
            encoding = self._console.encoding
            if not encoding.startswith("utf"):
                text = Text(text.plain.encode(encoding, "backslashreplace").decode(encoding))
            self._console.print(text, soft_wrap=True)

    def notice(self, text: str) -> None:
        self.show(line((text, "yellow")))

    def show_tasks(self, run: Run) -> None:
        if not self.is_live:
            return
        if self._live is None:
            self._live = Live(console=self._console, transient=True, refresh_per_second=8)
            self._live.start()
        room = max(1, min(_MOST_TASKS, self._console.height - 4))
        done, total = run.progress.done, run.progress.total
        tally = f", {done} of {total} tasks done" if total else ""
        spinner = Spinner("line", line((run.status + tally, "dim")))
        rows = map(task_line, _around_the_work(run.tasks, room))
        self._live.update(Group(Text(), *map(_cropped, rows), spinner), refresh=True)

    def hide_tasks(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def task_line(task: Task) -> Text:
    mark, style = _MARKS.get(task.status, _MARKS["pending"])
    return line((mark, style), " ", task.title)


def _around_the_work(tasks: list[Task], room: int) -> list[Task]:
    """A list that is taller than the terminal could not be redrawn in place."""
    open_tasks = (i for i, task in enumerate(tasks) if task.status in ("pending", "in_progress"))
    first = max(0, min(next(open_tasks, len(tasks)) - room // 3, len(tasks) - room))
    return tasks[first : first + room]


def _cropped(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text
