"""The client's side of the Agent Client Protocol, for one hosted agent.

It offers the agent no file system and no terminal. Agents use their own anyway, in their sandbox.
"""

import asyncio
import base64
import json
import logging
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import acp
from acp import schema
from pydantic import BaseModel, ValidationError

from tools.core.blobs import Blobs
from tools.core.text import shorten
from tools.hosted.channel import Channel
from tools.hosted.mailbox import Mailbox
from tools.hosted.news import Prompt, SessionOpened
from tools.hosted.reports import Reports

logger = logging.getLogger(__name__)

_SECONDS_FOR_THE_REST = 0.1  # of what the program wrote just before it ended
_MOST_WAITS_FOR_THE_REST = 100
_BAD_ENDINGS = {
    "max_tokens": "The agent stopped, as it ran out of tokens.",
    "max_turn_requests": "The agent stopped, as it reached its own limit of requests.",
    "refusal": "The agent's model refused to go on.",
}


class Broken(Exception):
    """The session cannot go on. The message says why."""


@dataclass(frozen=True)
class Opening:
    folder: str
    earlier_session: str = ""


class Session(threading.Thread):
    """It has an event loop of its own, so that one agent's flood cannot hold up another."""

    def __init__(
        self,
        channel: Channel,
        opening: Opening,
        reports: Reports,
        mailbox: Mailbox,
        blobs: Blobs,
        on_turn_end: Callable[[str, bool], None],
    ) -> None:
        super().__init__(name="agent session", daemon=True)
        self._channel, self._opening = channel, opening
        self._reports, self._mailbox, self._blobs = reports, mailbox, blobs
        self._on_turn_end = on_turn_end
        self._loop = asyncio.new_event_loop()
        self._prompts: asyncio.Queue[Prompt] = asyncio.Queue()
        self._interrupted = asyncio.Event()
        self._closing = asyncio.Event()
        self._is_in_a_turn = False
        self.id = ""
        self.problem = ""  # set if it has broken

    def prompt(self, prompt: Prompt) -> None:
        self._soon(lambda: self._prompts.put_nowait(prompt))

    def interrupt(self) -> None:
        self._soon(self._interrupted.set)

    def close(self) -> None:
        self._soon(self._closing.set)
        self.join()

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._until_closed())

    def _soon(self, action: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # its loop has closed
            self._loop.call_soon_threadsafe(action)

    async def _until_closed(self) -> None:
        await self._channel.open()
        client = cast(acp.Client, _Client(self._take_update, self._ask_permission))
        self._agent = acp.connect_to_agent(client, self._channel)
        talking = asyncio.create_task(self._talk())
        await self._closing.wait()
        await self._read_the_rest()
        talking.cancel()
        await self._agent.close()
        self._reports.end_paragraph()

    async def _read_the_rest(self) -> None:
        """A program may exit as soon as it has written the end of its turn."""
        for _ in range(_MOST_WAITS_FOR_THE_REST):
            lines_before = self._channel.lines_read
            await asyncio.sleep(_SECONDS_FOR_THE_REST)
            if self._channel.lines_read == lines_before:
                return

    async def _talk(self) -> None:
        try:
            knows_the_work = await self._open()
            while True:
                # Gemini CLI forgets the whole of a turn that is cut short, even its prompt.
                knows_the_work = await self._take_turn(await self._prompts.get(), knows_the_work)
        except acp.RequestError as error:
            details = json.dumps(error.data, ensure_ascii=False) if error.data else ""
            said = shorten(self._reports.clean(f"{error} {details}"), 2000)
            self.problem = f"The agent answered with an error: {said}"
        except (ValidationError, ConnectionError):
            self.problem = "The agent's answer does not follow the Agent Client Protocol."
        except Broken as error:
            self.problem = str(error)
        except Exception:  # or else the agent would only seem to hang
            self._note_own_error()

    async def _open(self) -> bool:
        """Return whether the earlier session was loaded."""
        opening = self._opening
        helix = schema.Implementation(name="helix", version="1")
        hello = await self._agent.initialize(acp.PROTOCOL_VERSION, client_info=helix)
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            raise Broken(
                f"The agent speaks version {hello.protocol_version} of the Agent Client Protocol, "
                f"and Helix speaks version {acp.PROTOCOL_VERSION}."
            )
        abilities = hello.agent_capabilities or schema.AgentCapabilities()
        self._sees = bool(abilities.prompt_capabilities and abilities.prompt_capabilities.image)
        if opening.earlier_session and abilities.load_session:
            with suppress(acp.RequestError):
                await self._agent.load_session(opening.folder, opening.earlier_session, [])
                self.id = opening.earlier_session
        is_loaded = bool(self.id)
        if not is_loaded:
            self.id = (await self._agent.new_session(opening.folder, mcp_servers=[])).session_id
        if len(self.id) > 1000 or not self.id.isprintable():
            raise Broken("The agent gave its session an id that cannot be stored.")
        self._mailbox.post(SessionOpened(session=self.id, is_loaded=is_loaded))
        return is_loaded

    async def _take_turn(self, prompt: Prompt, knows_the_work: bool) -> bool:
        """Return whether the turn came to its own end."""
        text = prompt.text if knows_the_work else f"{prompt.background}\n\n{prompt.text}".strip()
        self._interrupted.clear()
        self._is_in_a_turn = True
        cancelling = asyncio.create_task(self._cancel_if_interrupted())
        try:
            ending = await self._agent.prompt(self.id, self._blocks(text, prompt))
        finally:
            cancelling.cancel()
            self._is_in_a_turn = False
            summary = self._reports.end_turn()
        if problem := _BAD_ENDINGS.get(ending.stop_reason):
            raise Broken(problem)
        was_cut_short = ending.stop_reason == "cancelled"
        await asyncio.to_thread(self._on_turn_end, summary, was_cut_short)
        return not was_cut_short

    async def _cancel_if_interrupted(self) -> None:
        await self._interrupted.wait()
        await self._agent.cancel(self.id)

    def _blocks(self, text: str, prompt: Prompt) -> list[Any]:
        blocks: list[Any] = [schema.TextContentBlock(type="text", text=text)]
        for image in prompt.images:
            if self._sees and self._blobs.path(image.content).exists():
                data = base64.b64encode(self._blobs.read(image.content)).decode()
                shown = schema.ImageContentBlock(
                    type="image", data=data, mime_type=image.media_type
                )
                blocks.append(shown)
            else:
                note = f"[The image {image.name} cannot be shown to you.]"
                blocks.append(schema.TextContentBlock(type="text", text=note))
        return blocks

    def _take_update(self, update: BaseModel) -> None:
        if not self._is_in_a_turn:  # a session that is being loaded repeats all that it has done
            return
        try:
            self._reports.take(update.model_dump(exclude_none=True))
        except Exception:  # the library's own log is off
            self._note_own_error()

    def _note_own_error(self) -> None:
        if not self.problem:
            logger.exception("The session with a hosted agent failed")
            self.problem = "Helix met an error of its own, and has logged it."

    async def _ask_permission(self, call: BaseModel) -> bool:
        question = self._reports.as_question(call.model_dump(exclude_none=True))
        return await asyncio.wrap_future(self._mailbox.ask(question))


@dataclass(frozen=True)
class _Client:
    """The methods that an agent may call. The library refuses any other."""

    take_update: Callable[[BaseModel], None]
    ask_permission: Callable[[BaseModel], Coroutine[Any, Any, bool]]

    async def session_update(self, session_id: str, update: BaseModel, **_: Any) -> None:
        self.take_update(update)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        # A permission is for one call, so that the agent goes on asking.
        if await self.ask_permission(tool_call):
            wanted = ("allow_once", "allow_always")
        else:
            wanted = ("reject_once", "reject_always")
        fitting = (each.option_id for kind in wanted for each in options if each.kind == kind)
        if (chosen := next(fitting, None)) is None:
            return schema.RequestPermissionResponse(
                outcome=schema.DeniedOutcome(outcome="cancelled")
            )
        return schema.RequestPermissionResponse(
            outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen)
        )
