"""A pull request is an `external` call of `merge`, and rules see it so."""

from tests.support.drafts import in_draft
from tests.support.pull_requests import EDIT, push, setback_of


def test_a_rule_on_external_merges_needs_two_people_to_agree_on_the_request(shop, remote, member):
    shop.rule("ask", "merge", risk="external", demands={"approvers": 2})
    run = in_draft(shop, EDIT)
    card, bob = run.review(), run.seen_by(member("bob"))
    assert card["approvals_needed"] == 1  # to apply it to the folder
    assert run.decide(card, "pull_request", branch="fix")["approvals_needed"] == 1
    assert "needs someone else" in run.decide(card, "pull_request", 409, branch="fix")["detail"]
    for choice, fields in (("approve", {}), ("branch", {"branch": "fix"}), ("pull_request", {})):
        refusal = bob.decide(card, choice, 409, **fields)["detail"]
        assert "ada has approved a pull request from the branch fix" in refusal
    assert list(remote.branches()) == ["main"]
    push(bob, branch="fix")
    assert "ada, bob" in remote.pull_requests()[0]["body"]


def test_a_role_that_is_demanded_for_a_request_leaves_the_other_choices_open(shop, member):
    shop.rule("ask", "merge", risk="external", demands={"role": "owner"})
    run = in_draft(shop, EDIT).seen_by(member("bob"))
    refusal = run.decide(run.review(), "pull_request", 403)["detail"]
    assert refusal == "A pull request needs the approval of an owner."
    run.end_review("approve").completes()


def test_rules_that_are_added_while_the_review_waits_hold(shop, remote):
    run = in_draft(shop, EDIT)
    run.review()
    shop.rule("ask", "merge", risk="external", demands={"role": "owner"})
    assert "A rule now demands more" in setback_of(run)
    shop.rule("deny", "*", host="127.0.0.1")
    assert "deny any call to `127.0.0.1`" in setback_of(run)
    card = run.review()
    assert card["choices"] == ["approve", "branch", "revise", "discard"]
    assert "A rule says" in card["detail"]["review"]["why_no_pull_request"]
    assert list(remote.branches()) == ["main"]


def test_a_request_waits_for_the_evidence_that_a_rule_wants(shop, remote):
    evidence = [{"name": "tests", "check": "grep -q nothing a.txt"}]
    shop.rule("ask", "merge", risk="external", promotion={"evidence": evidence})
    in_draft(shop, EDIT).end_review("pull_request").stands_still()
    assert list(remote.branches()) == ["main"]


def test_a_connection_that_now_leads_elsewhere_is_not_used(shop, gitea):
    run = in_draft(shop, EDIT)
    run.review()
    shop.connect(**gitea.connection() | {"address": f"{gitea.url}/other"})
    assert "The connection gitea has been removed or changed" in setback_of(run)
