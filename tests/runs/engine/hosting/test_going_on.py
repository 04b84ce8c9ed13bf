"""A conversation stays with its hosted agent."""

from tests.support import hosted
from tests.support.api import Run


def test_a_review_that_was_asked_for_later_goes_back_to_the_same_agent(ws):
    run = hosted.start(ws, [hosted.quietly("echo new > new.txt")])
    run.review()
    run.do("cancel")
    asked = run.reaches("cancelled").ask_for_review()
    asked.end_review("revise", comment="More.").stands_still()
    following = Run(ws.api, ws.api.all(f"runs/?conversation={run.conversation}")[0])
    assert following.data["planner"] == "hosted"
    assert following.data["agent"] == "own"
    following.review()
