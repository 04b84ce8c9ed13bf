"""When a hosted agent's program is gone: starting it again, or asking a person."""

from textwrap import indent

from runs.engine.drafts import processes
from runs.engine.state import calls, cards
from runs.engine.state.journal import Journal
from runs.models import Call, CardKind, Choice, Process, ProcessStatus
from runs.shapes import events
from runs.shapes.hosting import HostingState

_MOST_RESTARTS = 5
_SHOWN_OF_OUTPUT = 3000
_TO_GO_ON = "Its changes so far are in the draft. Answer to start it again."


def after_a_failed_start(journal: Journal, state: HostingState, start: Call) -> None:
    why = start.note_or_result()
    state.forget_the_process()
    cards.ask(journal, f"The agent was not started. {why}\n\nAnswer to try again.")


def ended_between_turns(state: HostingState) -> bool:
    """Then nothing was cut off, and whoever sends it back wants it to work again."""
    if state.is_in_a_turn or not state.is_at_rest:
        return False
    ended = (ProcessStatus.EXITED, ProcessStatus.STOPPED)
    return Process.objects.filter(pk=state.process, status__in=ended).exists()


def after_its_end(journal: Journal, state: HostingState) -> None:
    """Whatever it does stays in the draft, so it is safe to start it again after Helix's crash."""
    processes.give_up(journal, state.process)
    process = Process.objects.get(pk=state.process)
    was_at_rest = state.is_at_rest
    state.forget_the_process()
    state.restarts += 1
    calls.drop_reported_calls(journal)
    if was_at_rest and process.status == ProcessStatus.EXITED and process.exit_code == 0:
        return  # it was frozen on its way out, after its last turn
    if process.ended_through_no_fault and state.restarts <= _MOST_RESTARTS:
        cause = process.reason.removesuffix(".") or "Helix stopped unexpectedly"
        text = f"The agent's program had ended. {cause}. It starts again."
        journal.emit(events.Warned(text=text))
        return
    state.restarts = 0
    output = process.output[-_SHOWN_OF_OUTPUT:].strip()
    if process.was_stopped_as_hung:
        reasons = [_ending_of(process), f"Its last output: {output}" if output else "", _TO_GO_ON]
        choices = [Choice.ANSWER, Choice.STOP]
        cards.open_card(journal, CardKind.STUCK, choices, reasons=list(filter(None, reasons)))
        return
    shown = f"Its last output:\n\n{indent(output, '    ')}" if output else "It printed nothing."
    cards.ask(journal, f"{_ending_of(process)}\n\n{shown}\n\n{_TO_GO_ON}")


def _ending_of(process: Process) -> str:
    match process.status:
        case ProcessStatus.EXITED:
            return f"The agent has exited with code {process.exit_code}, before it had finished."
        case ProcessStatus.STOPPED:
            return f"The agent was stopped. {process.reason}"
    return f"The agent's program was lost {_MOST_RESTARTS + 1} times in one turn."
