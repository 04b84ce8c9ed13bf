"""Drawing a card."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.text import Text

from helix_operator.shapes import Card, Change
from helixsite.terminal import review
from helixsite.terminal.text import block, line
from runs.shapes import card_words
from tools.core.text import count

_RISK_STYLES = {"safe": "green", "write": "yellow", "external": "magenta"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def draw(card: Card, unreviewed: Sequence[Change] = ()) -> list[Text]:
    """`unreviewed` are the changes of the draft that the card's call would leave."""
    title = card_words.title(card.kind, card.tool or "")
    head = line(("+-- ", "yellow"), (f"Needs you: {title}", "bold"), _risk(card.risk))
    rows = [*_body(card), *_unreviewed(card, unreviewed)]
    return [Text(), head, *(line(("| ", "yellow")) + row for row in rows)]


def arguments(args: Mapping[str, Any], margin: str = "") -> Iterator[Text]:
    for name, value in args.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        label = line(margin, (f"{name}: ", "dim"))
        if "\n" in text:
            yield label
            yield from block(text, f"{margin}    ")
        else:
            yield label + line(text)


def _subject(card: Card) -> Iterator[Text]:
    if card.kind == "plan":
        yield from _plan(card.detail)
    elif card.kind == "review":
        yield from block((card.args or {}).get("summary", ""), "")
    elif card.kind in ("call", "in_doubt"):
        if card.kind == "in_doubt":
            yield line((card.tool or "", "cyan"))
        has_diff = any(change.diff for change in card.changes)
        shown = card_words.shown_arguments(card.tool or "", card.args or {}, has_diff=has_diff)
        yield from arguments(shown)


def _body(card: Card) -> Iterator[Text]:
    yield from _subject(card)
    for reason in card.reasons:
        yield from block(reason, "")
    yield from _terms(card.detail.get("promotion", {}))
    if forecast := card.detail.get("forecast"):
        yield from block(forecast["text"], "  ")
    yield from _private_files(card.detail.get("private_files", {}))
    for change in card.changes:
        yield from _change(change)
    for note in card.notes:
        yield line((note, "dim"))
    if card.kind == "review":
        yield from review.facts(card)
    for rule in card.detail.get("rules", ()):
        yield line((f"For this run means: {rule['text']}", "dim"))


def unreviewed_files(card: Card) -> int:
    """For a call that leaves a draft: how many files the draft has changed."""
    return int(card.detail["draft"]["changes"]["files"]) if "draft" in card.detail else 0


def _unreviewed(card: Card, changes: Sequence[Change]) -> Iterator[Text]:
    if files := unreviewed_files(card):
        what = f"unreviewed changes to {count(files, 'file')}"
        yield line((f"The call leaves the draft, and may run its {what}.", "yellow"))
    for change in changes:
        yield from _change(change)


def _terms(terms: Mapping[str, Any]) -> Iterator[Text]:
    for proof in terms.get("evidence", ()):
        passed = f"{proof['command']}: passed at {proof['passed_at'][:19]} UTC, {proof['source']}"
        yield line((f"Evidence {proof['name']}: ", "dim"), passed)
    for outcome in terms.get("outcomes", ()):
        yield line((f"After {outcome['after_seconds']} s: ", "dim"), outcome["check"]["command"])


def _private_files(private: Mapping[str, Any]) -> Iterator[Text]:
    for file in private.get("files", ()):
        yield line((f"uses {file['path']}", "bold"), (f"  {file['note']}".rstrip(), "dim"))
        if file["text"]:
            yield from block(file["text"], "  ")
    for path in private.get("others", ()):
        yield line((f"uses {path}", "bold"), ("  its text is not shown", "dim"))


def _plan(detail: Mapping[str, Any]) -> Iterator[Text]:
    for number, task in enumerate(detail["tasks"], 1):
        news = (f"  {task['news']}" if task["news"] else "", "dim")
        yield line(f"{number}. ", (task["title"], "bold"), _risk(task["risk"]), news)
        if task["done_when"]:
            yield line(("   Done when: ", "dim"), task["done_when"])
        for call in task["calls"]:
            yield line("   ", (call["tool"], "cyan"), _risk(call["risk"]))
            yield from arguments(call["args"], "     ")
            for caution in call.get("cautions", ()):
                yield line("     ", (caution, "dim"))
            if advice := call.get("advice"):
                yield line("     ", (advice, "yellow"))
    for title in detail["dropped"]:
        yield line(("Dropped: ", "dim"), title)


def _change(change: Change) -> Iterator[Text]:
    path = f"{change.old_path} -> {change.path}" if change.old_path else change.path
    note = (f"  {change.note}" if change.note else "", "dim")
    yield line(
        (f"{change.change} {path}", "bold red" if change.change == "deleted" else "bold"), note
    )
    # The first two lines of a diff only name the file again.
    for row in change.diff.removesuffix("\n").split("\n")[2:]:
        yield line((row, _DIFF_STYLES.get(row[:1], "")))


def _risk(risk: str | None) -> tuple[str, str]:
    return (f"  [{risk}]", _RISK_STYLES.get(risk, "bold red")) if risk else ("", "")
