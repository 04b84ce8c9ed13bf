"""What `helix run` prints for an event."""

from types import SimpleNamespace

import pytest

from helixsite.terminal.feed import Feed


@pytest.mark.parametrize(
    ("kind", "data", "expected"),
    [
        ("draft.fetched", {"branch": "main", "commit": "a" * 40}, f"main, at {'a' * 12}."),
        ("draft.fetched", {"branch": "main"}, "main, which has no commit yet."),
        ("draft.carried", {"text": "It begins with a request."}, "It begins with a request."),
        ("alert", {"status": "resolved"}, "The alert has resolved."),
        ("alert", {"status": "firing", "still_firing": 2}, "has 2 firing alerts."),
    ],
)
def test_it_tells_where_a_draft_begins_and_how_an_alert_changes(kind, data, expected):
    event = SimpleNamespace(seq=1, type=kind, actor="helix", data=data)
    (line,) = Feed(run=None).take(event)
    assert line.plain.endswith(expected)


@pytest.mark.parametrize(
    ("kind", "status", "expected"),
    [
        ("reported", "succeeded", ["shell ls reported ok"]),
        ("permission", "succeeded", []),
        ("permission", "denied", ["shell ls asked denied"]),
    ],
)
def test_a_hosted_agents_call_is_told_once_and_as_its_own_word(kind, status, expected):
    data = {"call": "a", "tool": "shell", "args": {"command": "ls"}, "kind": kind, "status": status}
    event = SimpleNamespace(seq=1, type="call.status", actor="helix", data=data)
    assert [" ".join(line.plain.split()) for line in Feed(run=None).take(event)] == expected
