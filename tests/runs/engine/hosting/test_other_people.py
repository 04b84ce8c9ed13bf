"""A hosted agent's cards, with a second person, an old tab and a time limit."""

from tests.support import hosted
from tests.support.hosted import ask, quietly, said
from tests.support.waiting import until


def test_its_card_is_decided_once_and_only_by_an_operator(ws, member):
    ws.rule("ask", prefix="tee")
    run = hosted.start(ws, [ask("tee -a log < app.py")])
    card = run.card()
    run.seen_by(member("vic", "viewer")).decide(card, "approve", expect=403)
    run.seen_by(member("olga")).decide(card, "approve")
    run.decide(card, "approve", expect=409)
    review = run.review()
    run.seen_by(member("otto")).decide(review, "approve")
    run.completes().decide(review, "approve", expect=409)
    assert ws.read("log") == ws.read("app.py")


def test_a_card_that_expires_is_a_no_and_the_agent_goes_on(ws):
    ws.rule("ask", prefix="touch")
    ws.set(card_seconds=1)
    run = hosted.start(ws, [ask("touch new")]).reaches("completed")
    assert [card["status"] for card in run.cards] == ["expired"]
    assert said(run) == ["[reject_once]"]


def test_a_review_that_expires_pauses_the_run_and_loses_nothing(ws):
    ws.set(card_seconds=1)
    run = hosted.start(ws, [quietly("touch new")]).reaches("paused")
    ws.set(card_seconds=None)
    run.do("resume")
    until(lambda: len(run.cards) == 2, run.story)
    run.end_review("approve").completes()
    assert (ws / "new").exists()
