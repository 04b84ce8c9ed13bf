"""Trying a hosted agent out: in its sandbox, on an empty folder, with one short prompt."""

import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from runs.cluster.keeper.agent import RunningAgent
from runs.data import storage
from runs.engine.context.tool_context import context_for, own_addresses
from runs.engine.drafts import agent_start
from runs.engine.drafts.agent_choice import why_its_model_is_unusable
from runs.engine.drafts.copies import why_no_drafts
from runs.errors import Invalid
from runs.models import Agent
from runs.planners.model import choosing
from runs.planners.model.settings import ModelChoice
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.text import shorten, storable
from tools.core.tree import remove
from tools.hosted.launching import with_a_direct_way_to_the_relay
from tools.hosted.news import Instructions, Prompt, Spent, TurnEnded, WantsModel
from tools.launch import networks
from tools.network.gateway import Gateway
from tools.network.namespaces import PrivateNetwork
from tools.network.permits import Listed, Permit, Reach
from tools.sandbox.output import Output
from tools.sandbox.process import TICK_SECONDS, DidNotStart, Process
from tools.secrets.redaction import Redactor
from tools.workspace.paths import WorkspacePaths

_PROMPT = Prompt(id="trial", text="This is a test. Use no tool, and reply with the word OK.")
_SECONDS = 90  # with its start and its end, well within the timeout in deploy/nginx.conf
_MOST_REQUESTS = 5
_SHOWN_OF_OUTPUT = 600


def try_agent(*, agent: Agent) -> str:
    """Return a sentence on how it went, or raise Invalid. The caller checks who may do this."""
    if problem := why_no_drafts() or why_its_model_is_unusable(agent):
        raise Invalid("command", problem)
    model = choosing.offered(agent.model)
    assert model
    storage.workspaces_folder().mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=".trial-", dir=storage.workspaces_folder()))
    try:
        (folder / "project").mkdir()
        context = replace(
            context_for(agent.workspace),
            workspace_paths=WorkspacePaths(folder / "project", storage.home()),
            scratch=folder / "scratch",
            listed=Listed(package_hosts=(), helix=own_addresses()),
        )
        return _try(agent, model, context)
    except (ToolError, OSError, DidNotStart) as error:
        raise Invalid("command", storable(str(error))) from None
    finally:
        remove(folder)


def _try(agent: Agent, model: ModelChoice, context: Context) -> str:
    launch, hosting = agent_start.prepare(agent, model, context, ())
    output, permit = Output(Redactor(launch.redacted)), Permit(Reach())
    running = RunningAgent(hosting, model, permit, output, lambda text: None)
    with ExitStack() as stack:
        network = stack.enter_context(PrivateNetwork(context.sandbox))
        gateway = stack.enter_context(Gateway(network))
        gateway.admit(permit)
        stack.enter_context(running.serving(network))
        spec = replace(launch.spec, network=network.namespaces)
        spec = with_a_direct_way_to_the_relay(networks.behind(gateway, spec, context.scratch))
        process = stack.enter_context(context.sandbox.start(spec))
        process.on_output, running.family = output.add, process.descendants
        try:
            reply = _reply_of(running, process)
        except ToolError as error:
            process.read_the_rest()
            printed = output.latest().strip()[-_SHOWN_OF_OUTPUT:]
            raise ToolError(f"{error} Its last output: {printed}" if printed else error) from None
    return f"{agent.name} started with {model.name}. It replied {reply}"


def _reply_of(running: RunningAgent, process: Process) -> str:
    """It may ask its model a few times. Whatever else it asks for is refused."""
    told, deadline = Instructions(prompt=_PROMPT), time.monotonic() + _SECONDS
    requests, has_used_the_model = 0, False
    while time.monotonic() < deadline:
        has_exited = process.ends_within(TICK_SECONDS)
        for number, news in running.listen(told, TICK_SECONDS).news:
            requests += isinstance(news, WantsModel)
            told.heard = number
            told.answers[number] = isinstance(news, WantsModel) and requests <= _MOST_REQUESTS
            has_used_the_model = has_used_the_model or isinstance(news, Spent)
            if isinstance(news, TurnEnded) and not has_used_the_model:
                return f"“{shorten(news.summary, 100)}”, but without asking its model."
            if isinstance(news, TurnEnded):
                return f"“{shorten(news.summary, 100)}”."
        if has_exited:
            raise ToolError("The agent exited before it had replied.")
        if problem := running.tend():
            raise ToolError(problem)
    raise ToolError(f"The agent did not reply within {_SECONDS} seconds.")
