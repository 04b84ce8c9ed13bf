"""Turning an agent's ACP updates into news. All of it is the agent's own word, and is redacted."""

import asyncio
import json
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Any

from tools.core.text import head_and_tail, shorten, storable
from tools.hosted.mailbox import Mailbox
from tools.hosted.news import PlanItem, Planned, Said, Step, WantsPermission
from tools.secrets.redaction import Redactor

OTHER = "other"
_LONGEST_TEXT = 100_000
_MOST_PLAN_ITEMS = 200
_MOST_OPEN_CALLS = 1000
_SECONDS_BETWEEN_SHOWINGS = 0.1
_TOOLS = {
    "execute": "shell",
    "read": "read_file",
    "search": "search",
    "fetch": "http_request",
    **dict.fromkeys(("edit", "delete", "move"), "edit_file"),
}
# Codex puts this before its reply at each turn, if the model is newer than Codex is.
_NOTICE = re.compile(r"Model metadata for `[^`]+` not found\. Defaulting to fallback metadata")
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)  # an output is not shown as Markdown
_OUTPUT_FIELDS = ("aggregated_output", "output", "stdout")
_PATH_ARGUMENTS = ("path", "file_path", "filePath", "filepath", "absolute_path")

# An update or a tool call, with the names that the ACP library gives its fields.
Update = Mapping[str, Any]


class Reports:
    def __init__(
        self, mailbox: Mailbox, redactor: Redactor, folder: str, show: Callable[[str], None]
    ) -> None:
        """`show` gets the text that the agent is writing just now."""
        self._mailbox, self._redactor, self._folder, self._show = mailbox, redactor, folder, show
        self._text = self._reasoning = ""
        self._calls: dict[str, dict[str, Any]] = {}  # all that is known of each open call
        self._announced: set[str] = set()
        self._plan = Planned(items=[])
        self._next_showing: asyncio.TimerHandle | None = None
        self.last_words = ""

    @property
    def has_a_call_running(self) -> bool:
        return bool(self._calls)

    def take(self, update: Update) -> None:
        match update["session_update"]:
            case "agent_message_chunk" if _NOTICE.match(update["content"].get("text", "")):
                pass
            case "agent_message_chunk":
                self._text += update["content"].get("text", "")
                self._show_soon()
            case "agent_thought_chunk":
                self._reasoning += update["content"].get("text", "")
            case "tool_call" | "tool_call_update":
                self._take_call(update)
            case "plan":
                self._take_plan(update["entries"])
        if len(self._text) + len(self._reasoning) > 10 * _LONGEST_TEXT:
            self.end_paragraph()

    def end_paragraph(self) -> None:
        """Post what the agent has written since its last tool call."""
        text, reasoning = self.clean(self._text.strip()), self.clean(self._reasoning.strip())
        self._text = self._reasoning = ""
        if text or reasoning:
            self.last_words = text or self.last_words
            self._mailbox.post(Said(text=text, reasoning=reasoning))
            self._show("")

    def end_turn(self) -> str:
        """Return the last thing that it said in this turn."""
        self.end_paragraph()
        self._calls.clear()
        self._announced.clear()
        said, self.last_words = self.last_words, ""
        return said

    def as_question(self, update: Update) -> WantsPermission:
        self.end_paragraph()
        key = update["tool_call_id"]
        tool, args = self._describe(self._calls.get(key, {}) | dict(update))
        return WantsPermission(id=self._id_of(key), tool=tool, args=args)

    def clean(self, text: str) -> str:
        return head_and_tail(storable(self._redactor.redact(text)), _LONGEST_TEXT)

    def _id_of(self, key: str) -> str:
        return shorten(self.clean(key), 200)

    def _show_soon(self) -> None:
        """To redact and store the whole text at every word would slow a long reply to a crawl."""
        if self._next_showing is None:
            loop = asyncio.get_running_loop()
            self._next_showing = loop.call_later(_SECONDS_BETWEEN_SHOWINGS, self._show_the_text)

    def _show_the_text(self) -> None:
        self._next_showing = None
        if self._text:
            self._show(storable(self._redactor.redact_fragment(self._text[-_LONGEST_TEXT:])))

    def _take_call(self, update: Update) -> None:
        key = update["tool_call_id"]
        if key not in self._calls and len(self._calls) >= _MOST_OPEN_CALLS:
            return
        self.end_paragraph()
        call = self._calls[key] = self._calls.get(key, {}) | dict(update)
        status, given = call.get("status", "pending"), _input_of(call)
        if isinstance(given.get("todos"), list):  # some agents keep their plan with a tool
            self._take_plan(given["todos"])
        has_ended = status in ("completed", "failed")
        if not has_ended and (key in self._announced or not _has_its_arguments(call)):
            return
        tool, args = self._describe(call)
        step = Step(id=self._id_of(key), tool=tool, args=args)
        self._announced.add(key)
        if has_ended:
            step.ok, step.output = status == "completed", self.clean(_output_of(call))
            del self._calls[key]
            self._announced.remove(key)
        self._mailbox.post(step)

    def _take_plan(self, entries: list[Any]) -> None:
        items = [
            PlanItem(
                title=shorten(self.clean(str(title)), 300),
                status=storable(str(entry.get("status"))),
            )
            for entry in entries[:_MOST_PLAN_ITEMS]
            if isinstance(entry, dict) and (title := entry.get("content"))
        ]
        if items != self._plan.items:
            self._plan = Planned(items=items)
            self._mailbox.post(self._plan)

    def _describe(self, call: Update) -> tuple[str, dict[str, Any]]:
        """Return Helix's name for the call's kind of tool, with that tool's main arguments."""
        tool, given = _TOOLS.get(call.get("kind", ""), OTHER), _input_of(call)
        title = self.clean(call.get("title", ""))
        paths = [self.clean(self._in_the_folder(path)) for path in _paths_of(call)]
        if tool == "shell":
            return tool, {"command": self.clean(_command_in(given)) or title}
        if tool == "http_request" and isinstance(given.get("url"), str):
            return tool, {"url": self.clean(given["url"])}
        if tool == "search":
            pattern = self.clean(str(given.get("pattern", ""))) or title
            return tool, {"pattern": pattern, "path": paths[0] if paths else "."}
        if tool in ("read_file", "edit_file") and paths:
            further = {"paths": paths[:100]} if len(paths) > 1 else {}
            deleted = {"deleted": True} if call.get("kind") == "delete" else {}
            return tool, {"path": paths[0], **further, **deleted}
        return OTHER, {"text": title}

    def _in_the_folder(self, path: str) -> str:
        is_inside = PurePath(path).is_relative_to(self._folder)
        return str(PurePath(path).relative_to(self._folder)) if is_inside else path


def _input_of(call: Update) -> Mapping[str, Any]:
    given = call.get("raw_input")
    return given if isinstance(given, dict) else {}


def _has_its_arguments(call: Update) -> bool:
    """A pending call's arguments may still be on their way from the model."""
    if call.get("status", "pending") != "pending":
        return True
    given = _input_of(call)
    return bool(_command_in(given) if call.get("kind") == "execute" else given)


def _command_in(given: Mapping[str, Any]) -> str:
    match given.get("command") or given.get("cmd"):
        case str(command):
            return command
        case [str(shell), "-c" | "-lc", str(command)] if shell.endswith("sh"):
            return command
        case list(words):
            return shlex.join(map(str, words))
    return ""


def _paths_of(call: Update) -> list[str]:
    named = [each.get("path") for each in (*call.get("locations", ()), *call.get("content", ()))]
    named += [_input_of(call).get(name) for name in _PATH_ARGUMENTS]
    return list(dict.fromkeys(path for path in named if path and isinstance(path, str)))


def _output_of(call: Update) -> str:
    blocks = (each["content"] for each in call.get("content", ()) if each["type"] == "content")
    if texts := [block["text"] for block in blocks if "text" in block]:
        text = "\n".join(texts)
        return fenced[1] if (fenced := _FENCED.fullmatch(text.strip())) else text
    raw = call.get("raw_output", "")
    if isinstance(raw, dict):
        raw = next((raw[name] for name in _OUTPUT_FIELDS if name in raw), raw)
    return raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)
