"""What the presets of GitHub and GitLab make of their payloads. Gitea's have the real program."""

import pytest

from runs.models import Trigger
from runs.senders import reading
from runs.senders.presets import PRESETS
from runs.senders.registry import DIALECTS
from runs.shapes import expressions
from tests.support.payloads import SHA, github, gitlab

ISSUE = {"id": 40, "number": 12, "title": "Totals are off", "state": "open"}
ITS_TITLE = "#12 Totals are off"


def labelled(name, model="IssuesLabeled", **issue):
    return github(model, issue=ISSUE | issue, label={"name": name})


def commented(text, model="IssueCommentCreated"):
    return github(model, issue=ISSUE, comment={"id": 90, "body": text})


def workflow(conclusion="failure", branch="main", repository=7):
    run = {"name": "CI", "conclusion": conclusion, "head_branch": branch, "head_sha": SHA}
    return github(
        "WorkflowRunCompleted", workflow_run=run | {"head_repository": {"id": repository}}
    )


def check_run(conclusion="failure", branch="main"):
    run = {"name": "tests", "conclusion": conclusion, "head_sha": SHA}
    return github("CheckRunCompleted", check_run=run | {"check_suite": {"head_branch": branch}})


def status(state="failure", branch="main"):
    return github("Status", state=state, sha=SHA, context="ci/lint", branches=[{"name": branch}])


def relabelled(before, after):
    issue = {"id": 40, "iid": 12, "title": ISSUE["title"], "state": "opened", "action": "update"}
    titles = {"previous": before, "current": after}
    labels = {when: [{"title": each} for each in names] for when, names in titles.items()}
    return gitlab("issue", issue, changes={"labels": labels})


def note(text, action="create"):
    attributes = {"id": 90, "note": text, "noteable_type": "Issue", "action": action}
    return gitlab("note", attributes, issue={"iid": 12, "title": ISSUE["title"]})


def pipeline(state="failed", ref="main", **fields):
    return gitlab("pipeline", {"id": 31, "ref": ref, "sha": SHA, "status": state}, **fields)


# By preset: the payloads that it takes with their titles, and the near misses.
CASES = {
    "github-label": lambda: (
        [(labelled("helix"), ITS_TITLE)],
        [labelled("bug"), labelled("helix", "IssuesUnlabeled"), labelled("helix", state="closed")],
    ),
    "github-mention": lambda: (
        [(commented("@helix fix it"), ITS_TITLE), (commented("Any idea, @Helix?"), ITS_TITLE)],
        [commented("Helix could fix it"), commented("@helix fix it", "IssueCommentEdited")],
    ),
    "github-check": lambda: (
        [(workflow(), "CI failed"), (check_run(), "tests failed"), (status(), "ci/lint failed")],
        [
            *(workflow("success"), workflow(branch="topic"), workflow(repository=8)),
            *(check_run("success"), check_run(branch="topic")),
            *(status("pending"), status(branch="topic")),
        ],
    ),
    "gitlab-label": lambda: (
        [
            (relabelled(["bug"], ["bug", "helix"]), ITS_TITLE),
            (relabelled([], ["helix"]), ITS_TITLE),
        ],
        [relabelled(["helix"], ["helix", "bug"]), relabelled(["helix"], []), relabelled([], ["a"])],
    ),
    "gitlab-mention": lambda: (
        [(note("@helix fix it"), ISSUE["title"])],
        [note("I see it too"), note("@helix fix it", "update")],
    ),
    "gitlab-check": lambda: (
        [(pipeline(merge_request=None), "Pipeline 31 failed")],
        [pipeline("success"), pipeline(ref="topic"), pipeline(merge_request={"iid": 3})],
    ),
}


def trigger_of(preset):
    return Trigger(**PRESETS[preset].settings)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_presets_expressions_can_be_saved(preset):
    for name in ("when", "key", "title"):
        expression = PRESETS[preset].settings[name]
        assert expressions.check(name, expression) == expression


@pytest.mark.slow
@pytest.mark.parametrize("preset", CASES)
def test_a_preset_takes_its_event_and_knows_who_caused_it(preset):
    trigger = trigger_of(preset)
    for payload, title in CASES[preset]()[0]:
        assert reading.why_filtered(trigger, payload) == ""
        assert reading.title_of(trigger, payload) == title
        assert reading.key_of(trigger, payload)
        origin = DIALECTS[trigger.sender].origin(payload)
        assert origin.person == "writer"
        assert origin.repository == f"https://{trigger.sender}.com/acme/shop"


@pytest.mark.slow
@pytest.mark.parametrize("preset", CASES)
def test_a_preset_leaves_every_other_event_without_an_error(preset):
    others = [github("Ping", zen="Keep it simple."), github("Push"), *CASES[preset]()[1]]
    others += [each for name in CASES.keys() - {preset} for each, _ in CASES[name]()[0]]
    for payload in others:
        assert reading.why_filtered(trigger_of(preset), payload).startswith("The filter gave")


@pytest.mark.slow
def test_the_failed_checks_of_one_commit_share_a_key():
    failures = (workflow(), check_run(), status())
    assert len({reading.key_of(trigger_of("github-check"), each) for each in failures}) == 1
