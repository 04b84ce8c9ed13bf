"""What a hosted agent's run and cards show."""

import re

from tests.support import hosted
from tests.support.hosted import ask, of_kind, quietly
from tests.support.pages import link, words_of


def test_an_allowed_call_is_shown_once_with_a_link_to_its_request(ws, ada):
    ws.rule("deny", prefix="git push")
    run = hosted.start(ws, [ask("ls"), ask("git push")]).completes()
    page = ada.get(f"/runs/{run.id}/").text
    allowed, denied = of_kind(run, "permission")
    steps = re.findall(r'<div id="step-(\w+)"([^>]*)>', page)
    shown = [key for key, attributes in steps if "hidden" not in attributes]
    assert shown[1:] == [of_kind(run, "reported")[0]["id"], denied["id"]]
    assert allowed["id"] in link(page, "The request")


def test_no_card_says_that_the_frozen_agent_can_change_the_draft(ws, ada, site):
    run = hosted.start(ws, [quietly(f"touch new; curl {site.url}")])
    assert "agent-own" not in " ".join(run.card()["reasons"])
    review = run.choose("reject").review()
    assert "agent-own" not in str(review)
    assert "Running when this review began" not in words_of(ada.get(f"/runs/{run.id}/").text)


def test_an_output_is_shown_without_the_markdown_around_it(ws):
    run = hosted.start(ws, [hosted.report(r"printf '```sh\none\n```\n'")]).completes()
    assert run.output.startswith("one\n")


def test_a_steps_first_event_says_whose_word_it_is(ws):
    run = hosted.start(ws, [ask("ls")]).completes()
    firsts = [event["data"] for event in run.events if "args" in event["data"]]
    assert [data.get("kind") for data in firsts] == [None, "permission", "reported"]
