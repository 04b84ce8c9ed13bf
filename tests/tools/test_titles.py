"""The title of a stranger's issue gives a code host no command."""

import pytest

from tools.pull_requests.titles import as_subject, without_commands


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Totals [skip ci]", "Totals (skip ci)"),
        ("[[CI Skip]] [no ci] [skip actions]", "[(CI Skip)] (no ci) (skip actions)"),
        (
            "Totals, fixes #1 and Closes: acme/shop#2",
            "Totals, fixes (#1) and Closes: (acme/shop#2)",
        ),
        ("Resolving issue https://example.com/3", "Resolving issue (https://example.com/3)"),
        ("Totals\n\n\nskip-checks: true", "Totals skip-checks: true"),
        ("[Bug] Fix items[0], as in #4", "[Bug] Fix items[0], as in #4"),
    ],
)
def test_a_title_skips_no_check_and_closes_no_issue(title, expected):
    assert without_commands(title) == expected


def test_a_commits_subject_does_not_begin_as_a_comment():
    assert as_subject("#7 Totals [skip ci]") == "Totals (skip ci) (#7)"
