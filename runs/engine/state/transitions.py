"""Which status may follow which, for runs and for calls. The journal enforces both tables."""

from collections.abc import Mapping, Set

from runs.models import FINAL, CallStatus, RunStatus

RUN_TRANSITIONS: dict[str, set[RunStatus]] = {
    RunStatus.QUEUED: {RunStatus.RUNNING, RunStatus.PAUSED, RunStatus.CANCELLED},
    RunStatus.RUNNING: {
        RunStatus.QUEUED,
        RunStatus.WAITING,
        RunStatus.SLEEPING,
        RunStatus.PAUSED,
        *FINAL,
    },
    RunStatus.WAITING: {RunStatus.QUEUED, RunStatus.PAUSED, RunStatus.CANCELLED},
    RunStatus.SLEEPING: {RunStatus.QUEUED, RunStatus.PAUSED, RunStatus.CANCELLED},
    RunStatus.PAUSED: {RunStatus.QUEUED, RunStatus.WAITING, RunStatus.CANCELLED},
}

_RESULTS = {CallStatus.SUCCEEDED, CallStatus.FAILED}
# A call is `running` while it is rehearsed too, so from there it can still wait or be denied.
_IN_THE_PIPELINE = {
    CallStatus.PROPOSED,
    CallStatus.RUNNING,
    CallStatus.WAITING,
    CallStatus.DENIED,
    CallStatus.CANCELLED,
    *_RESULTS,
}
CALL_TRANSITIONS: dict[str, set[CallStatus]] = {
    CallStatus.PROPOSED: _IN_THE_PIPELINE,
    CallStatus.RUNNING: {*_IN_THE_PIPELINE, CallStatus.IN_DOUBT},
    CallStatus.WAITING: {
        CallStatus.PROPOSED,  # approved, or its card expired
        CallStatus.REJECTED,
        CallStatus.SUPERSEDED,  # edited
        CallStatus.CANCELLED,
        *_RESULTS,  # a plan or a question, whose result is the decision
    },
    CallStatus.IN_DOUBT: {CallStatus.SUCCEEDED},  # a person says that it happened
}
# The gate's "allow" makes a call `succeeded`. The outside agent's report then settles it.
REPORT_TRANSITIONS: dict[str, set[CallStatus]] = {
    CallStatus.SUCCEEDED: {*_RESULTS, CallStatus.IN_DOUBT},
}


def require(table: Mapping[str, Set[str]], old: str, new: str) -> None:
    if new not in table.get(old, ()):
        raise ValueError(f"The status cannot go from {old} to {new}.")
