"""The critic: a request with a fresh context, which weighs the goal against what was recorded."""

from runs.planners.base import Dossier, Review, Reviewing
from runs.planners.controls import CriticVerdict
from runs.planners.model import prompts
from runs.planners.model.asking import ask
from runs.planners.model.request import Function, Request, clip, share, size_of
from runs.planners.model.settings import ModelChoice
from tools.changes.preview import FileChange, Preview
from tools.core.validation import InvalidArguments, parse_arguments

_VERDICT = Function.of(CriticVerdict)
_LARGEST_CASE = 150_000
_CALLS_IN_FULL = 3  # the last ones, which are usually the checks
_OF_AN_OLDER_CALL = 1000  # bytes, if there is a diff to judge by


def review(model: ModelChoice, dossier: Dossier, room: int) -> Reviewing:
    free = min(room - Request(prompts.FOR_THE_CRITIC, [_VERDICT], "").size - 600, _LARGEST_CASE)
    request = Request(prompts.FOR_THE_CRITIC, [_VERDICT], _case(dossier, free))

    async def weigh() -> Review:
        reply = await ask(model, request)
        assert reply.thought
        for proposal in reply.proposals:
            if proposal.tool == CriticVerdict.name and not proposal.flaw:
                try:
                    verdict = parse_arguments(CriticVerdict, proposal.args)
                except InvalidArguments:
                    continue
                admitted = bool(verdict.admitted) and not verdict.met
                return Review(verdict.met, verdict.reason, reply.thought, admitted)
        return Review(None, reply.thought.text, reply.thought)

    return weigh


def _case(dossier: Dossier, size: int) -> str:
    goal = clip(dossier.goal, size // 2)
    size -= size_of(goal)
    sections = {
        "Earlier in this conversation": clip("\n\n".join(dossier.earlier), size // 20),
        "Goal": goal,
        "The operator also said": clip("\n".join(dossier.guidance), size // 10),
        "Tasks": clip("\n".join(dossier.tasks), size // 10),
        "The latest recorded calls": _calls(dossier, size * 7 // 20),
        "All changes to the workspace": _changes(dossier.changes, size * 7 // 20),
        "What the agent claims": clip(dossier.claim, size // 20),
    }
    return "\n\n".join(f"# {title}\n{text or '(none)'}" for title, text in sections.items())


def _calls(dossier: Dossier, size: int) -> str:
    latest = dossier.observations[-max(size // 350, _CALLS_IN_FULL) :]
    older, last = latest[:-_CALLS_IN_FULL], latest[-_CALLS_IN_FULL:]
    if dossier.changes.files:
        older = [clip(each, _OF_AN_OLDER_CALL) for each in older]
    return "\n\n".join(share([*older, *last], size))


def _changes(changes: Preview, size: int) -> str:
    """The notes name commits and branches. They come first, so that no diff crowds them out."""
    generated = [file for file in changes.files if file.is_generated or file.built]
    written = [file for file in changes.files if not (file.is_generated or file.built)]
    summed_up = [f"{_heading(file)} (generated, so its diff is left out)" for file in generated]
    listing = clip("\n".join([*changes.notes, *summed_up]), size // 5)
    diffs = share([f"{_heading(file)}\n{file.diff}" for file in written], size - size_of(listing))
    return clip("\n".join(filter(None, [listing, *diffs])), size)


def _heading(file: FileChange) -> str:
    origin = f" from {file.old_path}" if file.old_path else ""
    return f"{file.change} {file.path}{origin} +{file.added} -{file.removed} {file.note}".rstrip()
