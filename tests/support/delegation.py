"""Scripts a model that delegates, and finds the child runs."""

import re

from tests.support.api import Run
from tests.support.model import use


def delegate(*jobs):
    return use("helix_delegate", jobs=[{"agent": agent, "goal": goal} for agent, goal in jobs])


def by_goal(model, **scripts):
    """Each run takes its replies from the script that is named like its goal."""

    def reply(request):
        # A follow-up's request also has the earlier runs' goals.
        goal = re.findall(r"# Goal\\n(.*?)(?:\\n|\")", request.text)[-1]
        following = scripts[goal].pop(0)
        return following(request) if callable(following) else following

    model.otherwise = reply


def children(run):
    return [Run(run.api, data) for data in run.api.all(f"runs/?parent={run.id}")][::-1]
