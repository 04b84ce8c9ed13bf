"""What a model is told in one turn, after the results of its calls."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from runs.models import Message, statements
from runs.planners.base import Thought
from runs.planners.model import news, prompts
from runs.planners.model.attachments import Enclosure, pictures_of_a_prompt
from runs.planners.model.request import Picture, clip, paragraphs, size_of
from runs.planners.model.window import Window

_UNHEARD = statements.Query(
    lambda run: Message.objects.filter(run=run, heard=False).order_by("seq")
)


@dataclass(frozen=True)
class Prompt:
    text: str
    pictures: Sequence[Picture]
    heard: list[str]  # the ids of the messages that it passes on
    warnings: Sequence[str]

    @classmethod
    def of(cls, window: Window, notes: Sequence[str], room: int) -> "Prompt":
        """Put Helix's notes, the news, and the unread messages with their files into `room`."""
        messages = _UNHEARD.all(window.run.pk)
        files = [file for message in messages for file in message.attached]
        pictures = pictures_of_a_prompt(files, window.room, sees=window.sees)
        latest = [news.of_other_runs(window), news.of_undos(window), news.of_alerts(window)]
        told = paragraphs(*notes, *latest, *map(_as_said, messages))
        words = clip(told, max(room - sum(each.size for each in pictures), room // 2))
        enclosure = Enclosure.of(files, pictures, room - size_of(words))
        warnings = [*enclosure.warnings, *([prompts.WORDS_CUT] if words != told else [])]
        heard = [message.pk for message in messages]
        return cls(paragraphs(words, enclosure.text), pictures, heard, warnings)

    def noted_in(self, thought: Thought, other_warnings: Sequence[str]) -> Thought:
        """Return the thought with this prompt, so that the turn's record has both."""
        return replace(
            thought,
            prompt=self.text,
            images=[picture.file for picture in self.pictures],
            heard=self.heard,
            warnings=[*thought.warnings, *other_warnings, *self.warnings],
        )


def _as_said(message: Message) -> str:
    if not message.text:
        return f"The operator, {message.author}, attached what follows to that reply."
    return f"The operator, {message.author}, says:\n{message.text}"
