"""Pruning the run of a hosted agent."""

import os

from django.utils import timezone

from runs.data import storage
from runs.models import Process, Run, Turn
from runs.services.system import audit, retention
from tests.support import hosted
from tests.support.hosted import ECHO, quietly, report, said
from tests.support.waiting import until


def all_that_is_stored(run):
    rows = [list(model.objects.values()) for model in (Run, Turn, Process)]
    blobs = [path.read_bytes() for path in storage.blobs().folder.glob("??/*")]
    return str([run.calls, run.events, rows, [each for each in blobs if len(each) < 10_000]])


def test_its_outputs_and_contents_go_and_its_conversation_can_go_on(ws, ada):
    # Each sum is worked out only when its command runs, so no command holds the result.
    first = [report("echo reported-$((1+1))"), quietly("echo written-$((1+1)) > new")]
    run = hosted.start(ws, [*first, ["garbage", 1], hosted.say("Done.")])
    run.end_review("approve").completes()
    until(lambda: Process.objects.get().status == "stopped")
    traces = ["reported-2", "written-2", "Segmentation fault", "You work in a draft"]
    assert [each for each in traces if each not in all_that_is_stored(run)] == []

    for path in storage.blobs().folder.glob("??/*"):
        os.utime(path, (0, 0))
    assert retention.prune(before=timezone.now()).runs == 1
    assert [each for each in traces if each in all_that_is_stored(run)] == []
    audit.verify()
    pages = [f"/runs/{run.id}/{part}" for part in ("", "changes/", "report.md")]
    pages += [f"/calls/{call['id']}/" for call in run.calls]
    assert [page for page in pages if ada.get(page).status_code != 200] == []
    run.do("undo", expect=409)

    hosted.add_agent(ws, [ECHO])
    assert "And now?" in said(run.say("And now?").completes())[0]
