"""What a model has been shown of a file that it is about to replace."""

import os

from django.db.models import Q

from runs.models import Agent, Call, CallKind, CallStatus, Run
from runs.planners.base import Unavailable
from runs.planners.model import history
from runs.planners.model.choosing import model_for, room_for
from runs.planners.model.window import earlier_runs, turns_cut_in
from tools.context import Seen

_MOST_CALLS = 100


def seen_before(run: Run, call: Call, agent: Agent | None) -> list[Seen] | None:
    """Return what the model's earlier calls showed it of the file, the latest first.

    The result is None if no model wrote this call, or if the call replaces no file.
    """
    edited_by_a_person = call.position != call.number
    if call.tool != "write_file" or not call.by_model or edited_by_a_person:
        return None
    name = os.path.basename(os.path.realpath(run.folder / call.args["path"]))
    names = {name, os.path.basename(call.args["path"])}
    about_it = Q()
    for each in names:
        about_it |= Q(args__path__icontains=each) | Q(args__command__icontains=each)
    runs = Run.objects.filter(Q(pk=run.pk) | Q(pk__in=earlier_runs(run)))
    earlier = Call.objects.filter(about_it, run__in=runs, kind=CallKind.TOOL).exclude(turn=None)
    latest = earlier.filter(status=CallStatus.SUCCEEDED).order_by("-finished_at")
    try:
        room = room_for(run, model_for(run, agent))
    except Unavailable:
        room = 0
    # A model writes all the calls of a reply before it gets any of their results.
    unread = {call.turn_id, *turns_cut_in(runs)}
    return [
        _as_seen(each, shown=each.turn_id not in unread and history.is_told_whole(each, room))
        for each in latest.prefetch_related("observations")[:_MOST_CALLS]
    ]


def _as_seen(earlier: Call, *, shown: bool) -> Seen:
    output = "".join(seen.output for seen in earlier.observations.all()) if shown else ""
    still_applied = earlier.applied_at and not earlier.undone_at
    return Seen(earlier.tool, earlier.args, output, earlier.change_set if still_applied else "")
