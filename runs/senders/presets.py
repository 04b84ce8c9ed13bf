"""Ready settings for the usual triggers of each sender."""

from dataclasses import dataclass

from runs.models import Autonomy, Sender

LABEL = "An issue gets the label helix"
MENTION = "A comment mentions @helix"
CHECK = "A check fails"
ALERT = "An alert fires"

_GOALS = {
    LABEL: (
        "Resolve the issue that the payload describes. Reproduce the problem, make the smallest "
        "change that fixes it, and run the tests. If the issue is unclear, say what is missing."
    ),
    MENTION: (
        "The comment in the payload asks Helix for help. If it asks a question about this "
        "project, answer it in your report. If it asks for a change to the code, make that "
        "change and run the tests."
    ),
    CHECK: (
        "The check in the payload has failed. Reproduce the failure here, fix its cause, and run "
        "the tests. If it does not fail here, change nothing and say so."
    ),
    ALERT: (
        "Find the cause of the alert in the payload, from the logs and the code that you can "
        "read. Report the cause with its evidence. If the code is at fault, fix it."
    ),
}


@dataclass(frozen=True)
class Preset:
    sender: Sender
    occasion: str
    events: str  # those to choose in the sender's own settings
    when: str = ""
    key: str = ""
    title: str = ""

    @property
    def order(self) -> int:
        return list(_GOALS).index(self.occasion)

    @property
    def settings(self) -> dict[str, str]:
        own = {"when": self.when, "key": self.key, "title": self.title}
        # At semi a run would wait at its plan, and no review would be ready in the morning.
        work = {"goal": _GOALS[self.occasion], "autonomy": Autonomy.FULL.value}
        return {"sender": self.sender.value, **work, **own}


def _mentions(text: str) -> str:
    return f"(contains({text} || '', '@helix') || contains({text} || '', '@Helix'))"


def _numbered(number: str, title: str) -> str:
    return f"join('', ['#', to_string({number}), ' ', {title}])"


_ISSUE_TITLE = _numbered("issue.number", "issue.title")
_ON_A_COMMENT = {
    "when": f"action == 'created' && issue && {_mentions('comment.body')}",
    "key": "comment.id",
    "title": _ISSUE_TITLE,
}
# A draft starts from the default branch, so that is where a run can reproduce a failure.
_WORKFLOW_FAILED = (
    "workflow_run.conclusion == 'failure' && workflow_run.head_branch == repository.default_branch"
    " && workflow_run.head_repository.id == repository.id"
)
_ON_A_CHECK = {
    "key": "workflow_run.head_sha || check_run.head_sha || sha",
    "title": "join('', [workflow_run.name || check_run.name || context || 'A check', ' failed'])",
}

PRESETS = {
    "github-label": Preset(
        Sender.GITHUB,
        LABEL,
        "Issues",
        when="action == 'labeled' && label.name == 'helix' && issue.state == 'open'",
        key="[issue.id, issue.updated_at]",
        title=_ISSUE_TITLE,
    ),
    "github-mention": Preset(Sender.GITHUB, MENTION, "Issue comments", **_ON_A_COMMENT),
    "github-check": Preset(
        Sender.GITHUB,
        CHECK,
        "Workflow runs, Check runs and Statuses",
        when=(
            f"({_WORKFLOW_FAILED})"
            " || (check_run.conclusion == 'failure'"
            " && check_run.check_suite.head_branch == repository.default_branch)"
            " || (state == 'failure'"
            " && contains(branches[].name || `[]`, repository.default_branch))"
        ),
        **_ON_A_CHECK,
    ),
    "gitlab-label": Preset(
        Sender.GITLAB,
        LABEL,
        "Work item events (Issues events)",
        when=(
            "object_kind == 'issue' && object_attributes.state == 'opened'"
            " && changes.labels.current[?title == 'helix']"
            " && !(changes.labels.previous[?title == 'helix'])"
        ),
        key="[object_attributes.id, object_attributes.updated_at]",
        title=_numbered("object_attributes.iid", "object_attributes.title"),
    ),
    "gitlab-mention": Preset(
        Sender.GITLAB,
        MENTION,
        "Comments",
        when=(
            "object_kind == 'note' && object_attributes.action != 'update'"
            f" && {_mentions('object_attributes.note')}"
        ),
        key="object_attributes.id",
    ),
    "gitlab-check": Preset(
        Sender.GITLAB,
        CHECK,
        "Pipeline events",
        when=(
            "object_kind == 'pipeline' && object_attributes.status == 'failed'"
            " && object_attributes.ref == project.default_branch && !merge_request"
        ),
        key="object_attributes.sha",
        title="join('', ['Pipeline ', to_string(object_attributes.id), ' failed'])",
    ),
    "gitea-label": Preset(
        Sender.GITEA,
        LABEL,
        "Issue Labeled",
        when=(
            "action == 'label_updated' && issue.state == 'open' && issue.labels[?name == 'helix']"
        ),
        # Gitea sends the issue's labels after any change to them, so one issue is one run.
        key="issue.id",
        title=_ISSUE_TITLE,
    ),
    "gitea-mention": Preset(Sender.GITEA, MENTION, "Issue Comment", **_ON_A_COMMENT),
    "gitea-check": Preset(
        Sender.GITEA,
        CHECK,
        "Status and Workflow Run",
        when=f"({_WORKFLOW_FAILED}) || state == 'failure'",  # a status names no branch
        **_ON_A_CHECK,
    ),
    "alertmanager-alert": Preset(Sender.ALERTMANAGER, ALERT, ""),
}
