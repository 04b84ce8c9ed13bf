"""Tracing a call back to the edits that wrote it, so that an edit sheds no demand of its card.

An edit's arguments come back in new calls: a runbook retries the step, or an agent repeats what it
was told. So edits are traced by what their calls do, back through edits of edits.
"""

from typing import Any

from runs.models import Call, Choice, Decision
from runs.policy.subject import Subject
from runs.shapes.demands import Demands


def edits_behind(call: Call) -> list[Decision]:
    """The edits in the call's conversation that made it what it is, newest first."""
    of_conversation = Decision.objects.filter(
        choice=Choice.EDIT, approval__run__conversation=call.run.conversation_id
    )
    edits, versions = [], [call]
    for edit in of_conversation.select_related("approval__call").order_by("-at"):
        edited = edit.approval.call
        assert edited is not None
        same_proposal = edited.run_id == call.run_id and edited.position == call.position
        if same_proposal or _is_repeated(edit, edited, versions):
            edits.append(edit)
            versions.append(edited)
    return edits


def with_inherited_demands(call: Call, demands: Demands) -> Demands:
    """What the call's card demands: its own `demands`, and those of each card that was edited."""
    edited_cards = [edit.approval for edit in edits_behind(call)]
    # A check that is run as evidence shares the call's proposal, but it was not edited.
    inherited = [card.demands for card in edited_cards if card.call and card.call.kind == call.kind]
    return Demands.strictest([demands, *inherited])


def _is_repeated(edit: Decision, edited: Call, versions: list[Call]) -> bool:
    """Whether one of `versions` does what the edit wrote in place of the call `edited`."""
    candidates = [version for version in versions if version.tool == edited.tool]
    if not candidates:
        return False
    later = Call.objects.filter(
        run=edited.run_id, position=edited.position, number__gt=edited.number
    )
    written = [each for each in later if each.args == edit.args]
    return any(_does_the_same(version, each) for version in candidates for each in written)


def _does_the_same(call: Call, written: Call) -> bool:
    if call.fingerprint and call.fingerprint == written.fingerprint:
        return True
    if (words := _parsed_words(written)) and words == _parsed_words(call):
        return True
    # A call that only adds an argument, or changes the timeout or the spacing, is still the edit.
    return all(
        _without_spacing(call.args.get(name)) == _without_spacing(value)
        for name, value in written.args.items()
        if name != "timeout"
    )


def _parsed_words(call: Call) -> list[tuple[str, ...]]:
    """A command's words, free of quotes and comments. Other tools have none."""
    return [part.words for part in Subject(**call.subject).pieces] if call.subject else []


def _without_spacing(value: Any) -> Any:
    return value.split() if isinstance(value, str) else value
