"""How each run of a conversation is opened for the model: its goal, and what recon found."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runs.models import Run
from runs.planners.model import prompts
from runs.planners.model.attachments import Enclosure, pictures_in
from runs.planners.model.request import clip, paragraphs, size_of
from tools.core.text import some

BEFORE_THE_FORK = "Before this conversation was forked"
_FORK_CUT = "The model's context has no room for all steps before the fork, so some are left out."
_SECTION = re.compile(r"\n\n(?=# )")
_OF_INSTRUCTIONS = re.compile(r"^# .* \((.*(?:AGENTS|CLAUDE)\.md)\)$", re.MULTILINE)


@dataclass(frozen=True)
class Opening:
    """It depends only on the run and the room, so every request has the same words."""

    goal: str
    enclosure: Enclosure
    recon: str
    inherited: str  # a fork's history
    warnings: Sequence[str]
    instructions: Sequence[str]  # the files that have any, even if there is no room for them

    @classmethod
    def of(cls, run: Run, free: int, step: str = "", *, sees: bool) -> "Opening":
        """`free` is the room beside instructions and tools. A `step` takes the goal's place."""
        whole = step or f"# Goal\n{run.goal}"
        goal = clip(whole, free // 2)
        for_files = free // 2 - size_of(goal)
        pictures = pictures_in(run.attached, for_files, sees=sees)
        enclosure = Enclosure.of(run.attached, pictures, for_files)
        # A third of the room is kept for what the operator says later.
        room = max(min(free // 3, free * 2 // 3 - size_of(goal, "", "") - enclosure.size), 0)
        found, title, steps = run.recon.partition(f"\n\n# {BEFORE_THE_FORK}\n")
        inherited = clip(title + steps, max(room // 2, room - size_of(found)))
        recon = found.encode()[: max(room - len(inherited.encode()), 0)].decode(errors="ignore")
        cuts = {
            prompts.WORDS_CUT: goal != whole,
            prompts.RECON_CUT: recon != found,
            _FORK_CUT: inherited != title + steps,
        }
        warnings = [warning for warning, is_cut in cuts.items() if is_cut]
        warnings += enclosure.warnings
        return cls(
            goal, enclosure, recon, inherited.strip(), warnings, _OF_INSTRUCTIONS.findall(found)
        )

    @property
    def text(self) -> str:
        return paragraphs(self.goal, self.enclosure.text, self.recon, self.inherited).rstrip()

    def after(self, known_recon: str) -> str:
        """The text for a model that has had an earlier run's recon, and needs only the news."""
        known = set(_SECTION.split(known_recon))
        news = [section for section in _SECTION.split(self.recon) if section not in known]
        gone = set(_OF_INSTRUCTIONS.findall(known_recon)).difference(self.instructions)
        if gone and self.recon:
            news.append(f"Helix no longer finds these instructions: {some(sorted(gone), 20)}.")
        return paragraphs(prompts.NEXT_GOAL, *news, self.goal, self.enclosure.text)
