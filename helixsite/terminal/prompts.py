"""Asking the person at the terminal. Each prompt lets EOFError and KeyboardInterrupt through."""

import json
import math
import sys
import termios
from typing import Any

import click

from helix_operator.shapes import Card
from helixsite.terminal import cards
from helixsite.terminal.screen import Screen
from helixsite.terminal.text import line, one_line
from runs.shapes.card_words import CHOICES, offered_budget

_COMMENTS = {"answer": "Your answer", "revise": "What should change"}
# An edited call may run at once, so `edit` is a consent too.
_CONSENTS = ("approve", "approve_for_run", "edit")
_DELIBERATE_WORD = "destroy"
_OPEN_EDITOR = "/edit"
STOP = "/stop"


def forget_typing() -> None:
    """Keys pressed before a card was shown must not answer it."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


def decision(screen: Screen, card: Card) -> dict[str, Any]:
    """The body of a decision, but for its digest."""
    while True:
        choice = _choice(screen, card)
        fields = _fields(screen, card, choice)
        if fields is not None and _is_meant(screen, card, choice):
            return {"choice": choice, **fields}


def message(screen: Screen) -> str:
    screen.notice(f"Say how to go on. Enter alone resumes, and {STOP} cancels the run.")
    return input("Message: ").strip()


def _choice(screen: Screen, card: Card) -> str:
    offered = {choice: CHOICES[choice] for choice in card.choices if choice in CHOICES}
    menu = [line((f"[{words.key}]", "bold"), f" {words.offer}") for words in offered.values()]
    while True:
        screen.show(line("  ").join(menu))
        typed = input("Choice: ").strip().lower()
        for choice, words in offered.items():
            if typed in (choice, words.key, words.offer):
                return choice


def _fields(screen: Screen, card: Card, choice: str) -> dict[str, Any] | None:
    """What the choice carries, or None to go back to the choices."""
    if choice == "branch":
        offer = card.detail["review"]["branch"]
        return {"branch": input(one_line(f"Name of the new branch [{offer}]: ")).strip() or offer}
    if choice == "pull_request":
        offer = card.detail["review"]["pull_request"]["branch"]
        return {"branch": input(one_line(f"Branch to push [{offer}]: ")).strip() or offer}
    if choice == "discard":
        is_meant = input("Throw all the draft's changes away? [y/N]: ").strip().lower()
        return {} if is_meant in ("y", "yes") else None
    if choice == "revise" and card.conflicts:
        offer = "Resolve the conflicts."
        return {"comment": input(f"{_COMMENTS[choice]} [{offer}]: ").strip() or offer}
    if choice in _COMMENTS:
        comment = input(f"{_COMMENTS[choice]}: ").strip()
        return {"comment": comment} if comment else None
    if choice == "extend":
        return {"budget": {key: _total(screen, card, key) for key in card.detail["spent"]}}
    if choice == "edit":
        screen.notice(f"Type a new value. Enter keeps it, and {_OPEN_EDITOR} opens your editor.")
        args = {name: _argument(screen, name, old) for name, old in (card.args or {}).items()}
        if args == card.args:
            screen.notice("Nothing was changed.")
            return None
        return {"args": args}
    return {}


def _is_meant(screen: Screen, card: Card, choice: str) -> bool:
    if card.kind not in ("call", "review") or card.risk != "destructive" or choice not in _CONSENTS:
        return True
    if (
        input(f"This is destructive. Type {_DELIBERATE_WORD} to go on: ").strip()
        == _DELIBERATE_WORD
    ):
        return True
    screen.notice("Not approved.")
    return False


def _total(screen: Screen, card: Card, key: str) -> float:
    used = card.detail["usage"][key]
    offer = offered_budget(card.detail["budget"][key], used)
    while True:
        typed = input(one_line(f"New total of {key} ({used:.10g} used) [{offer}]: ")).strip()
        try:
            total = float(typed or offer)
        except ValueError:
            total = math.nan
        if used < total < math.inf:
            return int(total) if total.is_integer() else total
        screen.notice(f"Give a number above {used:.10g}.")


def _argument(screen: Screen, name: str, old: object) -> object:
    screen.show(*cards.arguments({name: old}))
    while typed := input(one_line(f"New {name}: ")):
        try:
            if typed.strip() == _OPEN_EDITOR:
                typed = _edited(old if isinstance(old, str) else json.dumps(old, indent=2))
            return typed if isinstance(old, str) else json.loads(typed)
        except click.ClickException as error:
            screen.notice(error.message)
        except ValueError as error:
            expected = "text" if isinstance(old, str) else "JSON"
            screen.notice(f"That cannot be read as {expected}: {error}")
    return old


def _edited(text: str) -> str:
    # As bytes, since click would change the line endings of a text.
    saved = click.edit(text.encode(), require_save=False)
    new = text if saved is None else saved.decode()
    # Editors end the last line, which would spoil a path or a piece of a line.
    return new if text.endswith("\n") else new.removesuffix("\n")
