"""Suggestions, "always allow this", backtests and demotion."""

import shutil

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from runs.models import Workspace
from runs.policy import earning, rules
from runs.policy.subject import Subject
from runs.services.access import Actor
from runs.services.policy.backtests import backtest
from runs.services.policy.rules import draft
from runs.services.system import insights
from tests.support.api import sh, step
from tests.support.model import plan, use
from tools.core.tree import remove


def approve(ws, *steps):
    run = ws.run(*steps)
    for _ in steps:
        run.approve()
    return run.completes()


def suggested(ws):
    return ws.api.all(f"workspaces/{ws.id}/suggestions/")


def notes(numbers):
    return [step("write_file", path=f"notes/{n}.md", content=f"{n}") for n in numbers]


def accept(ws, rule, expect=201):
    return ws.api.post(f"workspaces/{ws.id}/rules/", rule, expect)


def test_five_approvals_earn_the_narrowest_rule_and_an_undo_suspends_it(ws, member, ada):
    approve(ws, *notes(range(4)))
    edited = ws.run(*notes([4])).choose("edit", args={"path": "notes/4.md", "content": "four"})
    assert (edited.completes().status, suggested(ws)) == ("completed", [])
    approve(ws, *notes([5]))
    (found,) = suggested(ws)
    assert (found["rule"]["path"], found["approvals"]) == ("/notes/*.md", 5)
    assert (found["backtest"]["cards_saved"], found["backtest"]["rejected_allowed"]) == (6, 0)
    accept(ws.seen_by(member("bob")), found["rule"], 403)
    assert (bool(accept(ws, found["rule"])["expires_at"]), suggested(ws)) == (True, [])

    run = ws.run(*notes([6])).completes()
    assert ada.get("/insights/").context["found"].spared["rule"] == 1
    run.do("undo")
    (rule,) = ws.api.all(f"workspaces/{ws.id}/rules/")
    assert (rule["suspension"], suggested(ws)) == ("ada undid `notes/6.md`.", [])
    ws.run(*notes([7])).card()


def test_a_rejection_bars_its_kind_and_shows_in_a_backtest(ws):
    rejected = ws.run(*notes([9])).choose("reject")
    approve(ws, *notes(range(5)))
    rule = {"ruling": "allow", "tool": "write_file", "path": "notes/"}
    found = ws.api.post(f"workspaces/{ws.id}/rules/?simulate=true", rule)
    assert (suggested(ws), found["cards_saved"], found["rejected_allowed"]) == ([], 6, 1)
    assert (found["calls"][0]["run"], ws.api.all(f"workspaces/{ws.id}/rules/")) == (rejected.id, [])


def test_a_command_earns_the_words_that_its_approvals_share(ws, git, sandbox):
    approve(ws, *(sh(f"cd . && git commit -q --allow-empty -m {n} | tail") for n in range(5)))
    assert suggested(ws)[0]["rule"]["prefix"] == ["git", "commit", "-q", "--allow-empty", "-m"]


def test_what_always_asks_earns_nothing(ws, sandbox):
    for n in range(5):
        ws.write(f"{n}.txt", "kept")
    run = approve(ws, *(sh(f"rm {n}.txt") for n in range(5)))
    assert suggested(ws) == []
    ws.api.get(f"approvals/{run.cards[-1]['id']}/suggestion/", 409)
    ws.rule("allow", earned=True, risk="destructive", expect=400)
    ws.rule("allow", earned=True, expires_at="2099-01-01T00:00:00Z", expect=400)


def test_always_allow_is_for_the_part_that_asked(ws, git, sandbox, ada):
    run = ws.run(*(sh(f"ls && git commit -q --allow-empty -m {n} | tail") for n in range(2)))
    card = run.card()
    page = ada.get(f"/cards/{card['id']}/always-allow/", follow=True)
    assert "would have saved <b>1 card</b>" in page.text
    ada.post(page.redirect_chain[-1][0], {"digest": card["digest"]})
    (rule,) = ws.api.all(f"workspaces/{ws.id}/rules/")
    assert (rule["prefix"], rule["earned"], len(run.completes().cards)) == (
        ["git", "commit"],
        True,
        2,
    )


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.from_regex(r"([ab*\[#! ]{1,2}/){0,2}[ab?!# ]{1,2}(\.[xy])?", fullmatch=True), min_size=1
    )
)
def test_the_narrowest_pattern_covers_its_paths_and_not_everything(paths):
    subjects = [Subject(tool="write_file", risk="write", changed=(path,)) for path in paths]
    alike = [each for each in subjects if earning.kind_of(each) == earning.kind_of(subjects[0])]
    found = earning.narrowest(alike)
    assert found or not {".", "/"} & set(paths[0])  # such names may have nothing in common
    for rule in found:
        assert all(rules.match([rule], each) for each in alike)
        assert not rules.glob(rule.path).match_file("other/file.z")


CALLS = [
    *(
        sh(command)
        for command in ("touch a", "cat kept", "rm gone", "ls > docs/list", "sort -o kept kept")
    ),
    sh("env touch b && mkdir c"),
    sh("git push origin main"),
    step("write_file", path="docs/a.md", content="a"),
    step("read_file", path="kept"),
]
RULES = st.fixed_dictionaries(
    {
        "ruling": st.sampled_from(["allow", "allow", "ask", "deny"]),
        "tool": st.sampled_from(["shell", "*"]),
    },
    optional={
        "prefix": st.sampled_from(["touch", "sort", "git push", "rm"]),
        "path": st.sampled_from(["docs/", "kept"]),
        "risk": st.sampled_from(["safe", "write", "external"]),
    },
).filter(lambda rule: rule["tool"] == "shell" or "prefix" not in rule)


@pytest.mark.parametrize("autonomy", ["semi", "full"])
def test_a_backtest_agrees_with_the_live_policy_on_every_call(ws, model, sandbox, autonomy):
    """The same calls are really made, before the rule and after it."""

    def live():
        ws.write("kept", "a\n")
        ws.write("gone", "a\n")
        shutil.rmtree(ws / "docs", ignore_errors=True)
        for name in ("a", "b", "c"):
            remove(ws / name)
        (ws / "docs").mkdir()
        uses = [use(each["tool"], **each["args"]) for each in CALLS]
        model.script(plan("all"), *uses, use("helix_ask", question="Done?"))
        run = ws.start(goal="Go", autonomy=autonomy)
        while (card := run.rests("waiting").cards[-1])["kind"] != "question":
            run.decide(card, "step_by_step" if card["kind"] == "plan" else "revise", comment="No")
        run.do("cancel")
        return run.calls

    ws.set(stuck_turns=100)

    @settings(max_examples=5, derandomize=True, deadline=None, phases=[Phase.generate])
    @given(RULES, RULES)
    def agrees(earlier, rule):
        ids = {accept(ws, earlier)["id"]}
        history = live()
        told = backtest(workspace := Workspace.objects.get(), [draft(workspace, **rule)]).changed
        ids.add(accept(ws, rule)["id"])
        now = live()
        for each in ids:
            ws.api.delete(f"rules/{each}/")
        assert [told.get(c["id"], c["verdict"]) for c in history] == [c["verdict"] for c in now]

    agrees()


@pytest.mark.parametrize(
    ("command", "prefix"),
    [
        ("timeout 5 touch z", "timeout 5 touch z"),
        ("nice -n 5 touch z", "nice -n 5 touch z"),
        ("touch z", "touch"),
    ],
)
def test_always_allow_never_stops_at_a_wrapper(ws, sandbox, command, prefix):
    card = ws.run(sh(command)).card()
    assert ws.api.get(f"approvals/{card['id']}/suggestion/")["rule"]["prefix"] == prefix.split()


def test_approved_reads_earn_no_writes(ws, counter):
    ws.grant("http_request")
    ws.set(hosts=["127.0.0.1"])
    approve(ws, *[step("http_request", url=f"{counter.url}/health?n={n}") for n in range(5)])
    accept(ws, suggested(ws)[0]["rule"])
    asked = [("GET", "health"), ("POST", "health"), ("GET", "other")]
    verdicts = [
        ws.check("http_request", method=m, url=f"{counter.url}/{p}")["verdict"] for m, p in asked
    ]
    assert verdicts == ["allow", "ask", "ask"]


def test_insights_count_what_was_saved_and_what_was_stopped(ws, sandbox):
    ws.write("look.py", "print(1)")
    ws.rule("deny", prefix="touch b")
    ws.run(sh("python3 look.py", check="true")).completes()
    ws.run(sh("touch a")).choose("reject")
    ws.run(sh("touch b")).rests("failed")
    found = insights.gather(actor=Actor(ws.api.user), days=1)
    assert (found.spared, found.checking > 0) == ({"rehearsal": 1, "rule": 0}, True)
    assert {name for name, n in found.stopped.items() if n} == {
        "denied by policy",
        "rejected by a person",
    }
