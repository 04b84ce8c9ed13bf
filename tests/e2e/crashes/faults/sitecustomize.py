"""Puts named points into Helix's real processes, which get this folder on their PYTHONPATH.

A file of a point's name in $CRASH_POINTS arms it once, with the number of the signal to raise.
A file named `unfenced` switches fencing off.
"""

import functools
import os
import signal
import sys
import threading
from contextlib import nullcontext
from pathlib import Path

import django

IN_THE_DATABASE = threading.RLock()  # frozen there, a driver would hold up all of SQLite


def reach(point):
    armed = Path(os.environ["CRASH_POINTS"], point)
    try:
        taken = armed.rename(armed.with_suffix(".taken"))
    except FileNotFoundError:
        return
    number = int(taken.read_text())
    with IN_THE_DATABASE if number == signal.SIGSTOP else nullcontext():
        armed.with_suffix(".reached").write_text(str(os.getpid()))
        signal.raise_signal(number)


def in_the_database(method):
    def held(driver):
        with IN_THE_DATABASE:
            method(driver)

    return held


def around(owner, name, before="", after="", committed="", when=lambda *_: True):
    from django.db import transaction

    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*arguments, **options):
        if not when(*arguments):
            return original(*arguments, **options)
        if before:
            reach(before)
        result = original(*arguments, **options)
        if after:
            reach(after)
        if committed:
            transaction.on_commit(lambda: reach(committed))
        return result

    setattr(owner, name, wrapped)


def instrument():
    from runs.cluster import executor
    from runs.cluster.driver import Driver
    from runs.engine import decisions
    from runs.engine.calls import execution
    from runs.engine.state import journal
    from tools import invoke
    from tools.changes import writing

    def posts(first, *_):
        return getattr(first, "tool", first).name == "http_request"

    def fence_after_a_point(self, fence=execution.Execution._fence):
        check = fence(self)

        def checked():
            if posts(self):
                reach("before-effect")
            try:
                if not unfenced:
                    check()
            except journal.Fenced:
                Path(os.environ["CRASH_POINTS"], "fenced-off").touch()
                raise

        return checked

    class Always(int):
        def __ne__(self, other):
            return False

    def rows_of_any_epoch(run_id, rows=journal._HELD.rows):
        return [[Always(epoch), *rest] for epoch, *rest in rows(run_id)]

    if unfenced := Path(os.environ["CRASH_POINTS"], "unfenced").exists():
        journal._HELD.rows = rows_of_any_epoch
        executor.stop = lambda *_: None
    execution.Execution._fence = fence_after_a_point
    Driver._advance = in_the_database(Driver._advance)
    Driver._check_database = in_the_database(Driver._check_database)
    road = execution.Execution
    around(road, "_commit_intent", after="before-intent", committed="after-intent", when=posts)
    around(invoke, "invoke", after="after-effect", when=posts)
    around(
        road,
        "_record_outcome",
        after="before-observation",
        committed="after-observation",
        when=posts,
    )
    around(writing, "_put", after="mid-apply")
    around(execution, "apply", after="after-apply")
    around(decisions, "resolve", after="mid-decision", committed="after-decision")
    instrument_drafts()
    instrument_programs()


def instrument_drafts():
    from runs.engine import decisions
    from runs.engine.calls import execution
    from runs.engine.drafts import closing
    from tools.changes import writing
    from tools.drafts import copying, packing
    from tools.drafts.folder import DraftFolder

    def merges(change, root, _):
        return "drafts" not in root.parts and not change.path.startswith(".git/")

    def branches(change, root, _):
        return "drafts" not in root.parts and change.path.startswith(".git/")

    def adds_a_branch(changes, root, blobs):
        return all(branches(change, root, blobs) for change in changes.changes)

    def discards(_journal, _card, decision):
        return decision.choice == "discard"

    def remove_in_two_steps(path, remove=closing.remove):
        remove(path / "tree")
        reach("mid-removal")
        remove(path)

    around(copying, "copy_tree", after="mid-copy")
    around(DraftFolder, "mark_as_ready", after="after-copy")
    around(writing, "_put", after="mid-merge", when=merges)
    around(packing, "branch_changes", after="mid-pack")
    around(writing, "_put", after="mid-branch", when=branches)
    around(execution, "apply", after="after-branch", when=adds_a_branch)
    around(closing, "close", after="mid-closing", when=lambda _, status: status != "discarded")
    around(decisions, "resolve", after="mid-discard", committed="after-discard", when=discards)
    closing.remove = remove_in_two_steps


def instrument_programs():
    from runs.cluster.keeper.kept import Kept
    from runs.engine.drafts import processes
    from runs.engine.hosting import observing, prompting, recording
    from runs.keeper import client

    def is_new(_run, _agent, state):
        return not state.has_the_prompt

    around(processes, "add", after="before-process")
    around(Kept, "_tend", before="after-process")
    around(client.Client, "start", after="after-start")
    around(prompting, "unsent", committed="after-prompt", when=is_new)
    around(recording, "record", after="mid-news")
    around(observing, "record", after="mid-changes", when=lambda _, found: found is not None)


def save_time():
    from helixsite import supervisor
    from runs.cluster import worker

    # Or a process that is killed often would mostly be away.
    supervisor._LONGEST_DELAY = 0.1
    worker._LOOK_SECONDS = 0.2
    if "HELIX_MODEL" in os.environ and "serve" in sys.argv:
        # Before the forks. Otherwise each new process would spend most of its short life on this.
        import acp  # noqa: F401
        import openai.resources.chat  # noqa: F401
        import pydantic_ai.models.openai  # noqa: F401

        import helixsite.urls  # noqa: F401


def set_up(*arguments, original=django.setup, **options):
    original(*arguments, **options)
    django.setup = original
    instrument()
    save_time()


django.setup = set_up
