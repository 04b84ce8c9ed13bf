"""Running a call's tool: the intent, the effect, the observation, and recovery after a crash."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from django.db import transaction

from runs.engine import triggers
from runs.engine.calls import fence, missing_connections
from runs.engine.context.assessing import assess_within_limit
from runs.engine.drafts.copies import copy_of
from runs.engine.jobs import Steps, off_thread
from runs.engine.state import budgets, call_fields, calls, cards
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind, CallStatus, CardKind, Choice, Mark, Request, RunStatus
from tools import invoke
from tools.base import Assessment, Effect, Forecast, Tool
from tools.changes.apply import apply, workspace_lock
from tools.changes.draft_facts import UnreviewedChanges
from tools.changes.losses import own_files
from tools.changes.model import ChangeSet
from tools.changes.preview import Preview
from tools.changes.workspace_hash import state_of
from tools.context import Context
from tools.core.errors import Stale, ToolError
from tools.core.risk import Risk
from tools.core.text import some, storable
from tools.invoke import Outcome

T = TypeVar("T")
_ALREADY_CHANGED = "The changes below are already in the workspace. Undo can take them back."


@dataclass(frozen=True)
class Execution:
    """Does the work of one call's tool as jobs, and records the results."""

    journal: Journal
    call: Call
    tool: Tool
    context: Context  # each job gets a copy of its own
    created: dict[str, str]  # the files that the run has made

    def assess(self) -> Steps[Assessment]:
        """Validate the arguments and have the tool assess them. Raises Refused or Interrupted."""
        work = partial(assess_within_limit, self.tool, self.call.args)
        if self.tool.quick_to_assess or self.tool.predicate is None:
            assessment, fingerprint = work(self._new_context())
        else:
            assessment, fingerprint = yield from self.job(work)
        call_fields.identify(self.call, fingerprint=fingerprint, key=assessment.key)
        return assessment

    def pin(self, names: Sequence[str]) -> Steps[dict[str, str]]:
        """Hash the named files, so that a later change to them makes the card stale."""
        return (yield from self.job(lambda context: invoke.pin(context, names)))

    def state(self) -> Steps[str]:
        """Hash the contents of the whole folder that the run works in."""
        folder = self.journal.run.folder
        return (yield from self.job(lambda context: state_of(folder)))

    def unreviewed_changes(self) -> Steps[UnreviewedChanges]:
        """Find what the run's draft has changed so far."""
        copy = copy_of(self.journal.run)
        return (yield from self.job(lambda context: copy.open(context).unreviewed()))

    def foresee(self) -> Steps[Forecast]:
        """Have the tool predict the effect of a call that cannot be rehearsed."""
        self.journal.set_call(self.call, CallStatus.RUNNING)
        return (yield from self.job(partial(invoke.foresee, self.tool, self.call.args)))

    def propose(self) -> Steps[Outcome]:
        """Have the tool work out its change set. This touches nothing, so it needs no intent."""
        # What a review stores is its draft's, and later runs in that draft read it again.
        claimant = "" if self.call.kind == CallKind.MERGE else self.journal.run.pk

        def work(context: Context) -> Outcome:
            context.proposing, context.claimant = True, claimant
            return invoke.invoke(self.tool, self.call.args, context)

        self.journal.set_call(self.call, CallStatus.RUNNING)
        return (yield from self.job(work))

    def execute(self, effect: Effect, delay: float = 0) -> Steps[None]:
        """Commit the intent, then run the tool. With a `delay`, the run sleeps first."""
        call = self.call
        self._commit_intent(effect, delay)
        if delay:
            self.journal.set_status(RunStatus.SLEEPING, wake_at=call.not_before)
            return
        check_fence = self._fence()

        def work(context: Context) -> Outcome:
            if effect is not Effect.NONE:
                check_fence()
            return invoke.invoke(self.tool, call.args, context)

        outcome = yield from self.job(work, repeatable=effect is Effect.NONE)
        yield from self._finish(outcome, effect)

    def see_through(self, work: Callable[[Context], T]) -> Steps[T]:
        """Commit the intent, then do `work`, which looks before each step whether that is done.

        As with an apply, a cancel does not stop it half-way. After a crash, do it again.
        """
        self._commit_intent(Effect.IDEMPOTENT)
        check_fence = self._fence()

        def unstoppable(context: Context) -> T:
            context.stop = threading.Event()
            check_fence()
            return work(context)

        return (yield from self.job(unstoppable, repeatable=False))

    def _finish(self, outcome: Outcome, effect: Effect) -> Steps[None]:
        """Record the outcome. If it is unknown, first ask the tool whether it took effect."""
        call = self.call
        if effect is Effect.IRREVERSIBLE:
            self.journal.unsaved[call.pk] = outcome
        unknown = outcome.interrupted and effect is Effect.IRREVERSIBLE
        if unknown and self.tool.reconcile and self.journal.run.request != Request.CANCEL:
            found = yield from self.job(partial(invoke.reconcile, self.tool, call.args))
            if found is None:
                outcome = Outcome(False, outcome.output, remark="[It did not take effect.]")
            elif not found.interrupted:
                outcome = found
        yield from self._record_outcome(outcome, effect)

    def apply(self, *, resuming: bool = False) -> Steps[None]:
        """Apply the call's change set. Raises Stale, in which case nothing was applied."""
        self._commit_intent(Effect.CHANGE_SET)
        work = partial(_apply, self.call.change_set, self.call.preview, self._fence(), resuming)
        outcome = yield from self.job(work, repeatable=False)
        yield from self._record_outcome(outcome, Effect.CHANGE_SET)

    def recover(self) -> Steps[None]:
        """Continue a call that has an intent but no result: its run slept, or its worker died."""
        effect = Effect(self.call.effect)
        # The call finished, but the transaction with its result was rolled back.
        if outcome := self.journal.unsaved.get(self.call.pk):
            yield from self._finish(outcome, effect)
            return
        if effect is Effect.CHANGE_SET:
            try:
                yield from self.apply(resuming=True)
            except Stale as stale:
                self._put_in_doubt(
                    "Helix stopped while applying these changes, and they cannot be finished: "
                    f"something else has changed {some(stale.moved)} since."
                )
            return
        if effect is Effect.IRREVERSIBLE:
            found = yield from self.job(partial(invoke.reconcile, self.tool, self.call.args))
            if found is not None:
                yield from self._record_outcome(found, effect)
                return
        if self.journal.run.request == Request.CANCEL:
            self.conclude(Outcome(False, "Cancelled.", interrupted=True))
        else:
            yield from self.execute(effect)

    def conclude(self, outcome: Outcome) -> None:
        """End the call, with the outcome as its observation."""
        cancelled = outcome.interrupted and self.journal.run.request == Request.CANCEL
        calls.observe(
            self.journal,
            self.call,
            outcome.output,
            ok=outcome.ok,
            remark=outcome.remark,
            exit_code=outcome.exit_code,
            images=outcome.images,
            status=CallStatus.CANCELLED if cancelled else None,
            changed=outcome.paths if self.call.applied_at else (),
        )

    def _commit_intent(self, effect: Effect, delay: float = 0) -> None:
        call_fields.set_intent(self.call, effect, delay)
        self.journal.set_call(self.call, CallStatus.RUNNING)

    def _record_outcome(self, outcome: Outcome, effect: Effect) -> Steps[None]:
        run, call = self.journal.run, self.call
        firings = yield from triggers.prepare(run, outcome.emitted)
        if self.journal.unsaved:
            transaction.on_commit(self.journal.unsaved.clear)
        call_fields.note_hosts(call, outcome.hosts)
        if outcome.missing:
            advice = missing_connections.note(run, call, outcome.missing)
            outcome = replace(outcome, remark=f"{outcome.remark}\n{advice}")
        if outcome.change_set:
            calls.note_changes(run, call, outcome)
            calls.mark_paths(run, Mark.CREATED, outcome.own)
            self.created.update(outcome.own)
        if outcome.ok and call.risk != Risk.SAFE:
            run.just_rejected = ""
        if outcome.interrupted and effect is Effect.IRREVERSIBLE and run.request != Request.CANCEL:
            self._put_in_doubt(outcome.text, outcome.paths)
        else:
            self.conclude(outcome)
            triggers.emit(self.journal, firings)

    def _put_in_doubt(self, output: str, paths: Sequence[str] = ()) -> None:
        calls.observe(
            self.journal, self.call, output, ok=False, status=CallStatus.IN_DOUBT, changed=paths
        )
        changed = [_ALREADY_CHANGED] if self.call.tally else []
        cards.open_card(
            self.journal,
            CardKind.IN_DOUBT,
            [Choice.HAPPENED, Choice.RETRY, Choice.STOP],
            call=self.call,
            reasons=[
                storable(output.strip().rpartition("\n")[2].strip("[]")),
                "The call began, and its result is unknown. Find out whether it took effect: "
                "Helix will not repeat it unless you say so.",
                *changed,
            ],
        )

    def _new_context(self) -> Context:
        return self.context.for_an_attempt(self.call.key or self.call.pk)

    def job(self, work: Callable[[Context], T], *, repeatable: bool = True) -> Steps[T]:
        """Do `work` off the database thread, and charge its time to the call and the budget."""
        context = self._new_context()
        seconds = 0.0

        def timed() -> T:
            nonlocal seconds
            began = time.monotonic()
            try:
                return work(context)
            finally:
                seconds = time.monotonic() - began

        try:
            return (yield from off_thread(timed, repeatable=repeatable, stop=context.stop))
        finally:
            call_fields.add_work(self.call, seconds)
            budgets.spend(self.journal.run, seconds=seconds)

    def _fence(self) -> Callable[[], None]:
        """Return a function that raises Fenced if another driver has taken over the run.

        A job calls it just before its effect, because this process may have been frozen for long
        enough to lose its lease.
        """
        return partial(fence.check, self.journal.run.pk, self.journal.run.epoch)


def _apply(
    change_set: str,
    preview: str,
    check_fence: Callable[[], None],
    resuming: bool,
    context: Context,
) -> Outcome:
    """Write a change set to the workspace. Neither a cancel nor a shutdown interrupts this."""
    changes = ChangeSet.load(context.blobs, change_set)
    shown = Preview.load(context.blobs, preview)
    with workspace_lock(context.workspace_paths):
        check_fence()
        try:
            apply(changes, context.root, context.blobs, resuming=resuming)
        except ToolError as error:
            return Outcome(False, str(error))
    result = Outcome(shown.ok, shown.output, shown.exit_code, shown.remark, change_set, preview)
    return replace(
        result,
        paths=shown.paths,
        own=own_files(changes, context.created),
        tally=shown.tally(changes),
        shift=changes.shift(),
    )
