"""A hosted agent's news, from when it happens until the run's driver has recorded it."""

import threading
from concurrent.futures import Future

from tools.hosted.news import News, Wait

_MOST_AT_ONCE = 200
_MOST_UNREAD = 1000


class Mailbox:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._unread: dict[int, News] = {}
        self._questions: dict[int, Future[bool]] = {}
        self._last = 0
        self.is_closed = False

    @property
    def is_full(self) -> bool:
        return len(self._unread) >= _MOST_UNREAD

    @property
    def awaits_an_answer(self) -> bool:
        return bool(self._questions)

    def post(self, news: News) -> int:
        with self._changed:
            self._last += 1
            self._unread[self._last] = news
            self._changed.notify_all()
            return self._last

    def ask(self, question: Wait) -> Future[bool]:
        """The answer is no if the mailbox closes first."""
        answer: Future[bool] = Future()
        answer.set_running_or_notify_cancel()  # whoever stops waiting must not cancel it
        with self._changed:
            if self.is_closed:
                answer.set_result(False)
            else:
                self._questions[self.post(question)] = answer
        return answer

    def answer(self, number: int, yes: bool) -> None:
        with self._changed:
            if question := self._questions.pop(number, None):
                question.set_result(yes)

    def read(self, heard: int, seconds: float) -> list[tuple[int, News]]:
        """Forget the news up to the number `heard`, and wait that long for more."""
        with self._changed:
            self._unread = {n: news for n, news in self._unread.items() if n > heard}
            self._changed.wait_for(lambda: self._unread or self.is_closed, seconds)
            found = []
            for number, news in list(self._unread.items())[:_MOST_AT_ONCE]:
                found.append((number, news))
                if isinstance(news, Wait):
                    break
            return found

    def close(self) -> None:
        """Reports stay to be read. Questions are dropped, as nobody would get their answers."""
        with self._changed:
            self.is_closed = True
            for number in list(self._questions):
                self._unread.pop(number, None)
                self.answer(number, False)
            self._changed.notify_all()
