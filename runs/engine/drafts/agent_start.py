"""The call that starts a hosted agent's program, and the hosts that the program may reach."""

import os
import secrets
import shlex
from collections.abc import Sequence
from dataclasses import replace

from runs.engine.context.permissions import Permissions
from runs.engine.drafts.agent_choice import why_its_model_is_unusable
from runs.engine.drafts.copies import copy_of
from runs.keeper import client
from runs.keeper.protocol import Hosting
from runs.models import Agent, Rule, Run
from runs.planners.hosted.planner import START
from runs.planners.model import choosing
from runs.planners.model.settings import ModelChoice
from runs.policy import rules
from runs.relay.routes import formats_of
from runs.shapes.hosting import HostingState
from tools.background import Launch
from tools.base import Assessment, Effect, Tool
from tools.builtin.shell.destinations import sources_of
from tools.context import Context
from tools.core.errors import Refused, ToolError
from tools.core.risk import Risk
from tools.drafts.unrecorded import keep_originals
from tools.hosted import launching
from tools.hosted.presets import PRESETS, Access
from tools.launch import owners_proxies
from tools.network.namespaces import why_no_private_networks
from tools.network.permits import Reach

_TIMEOUT = 3600  # a large draft's originals are copied first


def tool_for(run: Run, permissions: Permissions) -> Tool:
    """The database is read now, and not by the tool. Raises Refused."""
    agent = permissions.agent
    if agent is None or not agent.is_hosted:
        raise Refused(no_longer_hosted(run))
    if problem := why_its_model_is_unusable(agent):
        raise Refused(problem)
    model, copy = choosing.offered(agent.model), copy_of(run)
    assert model
    assert run.draft_id
    state = HostingState(**run.hosting or {})
    keeper = client.for_a_driver(run.driver, run.draft_id)

    def start(context: Context, /) -> str:
        if not keeper.was_started(context.idempotency_key):
            keep_originals(copy.open(context))
            own = replace(context, scratch=context.scratch / "agent")
            launch, hosting = prepare(agent, model, own, permissions.rules)
            keeper.start(launch, hosting.model_copy(update={"earlier_session": state.session}))
        return f"{agent.name} is started, with the model {model.name}."

    reason = "It starts a hosted agent, which runs commands of its own and can change the draft."
    assessment = Assessment(Risk.WRITE, (reason,), stays_inside=True, judged_as="shell")
    return Tool(
        START,
        "Start a hosted agent.",
        {"type": "object", "properties": {}},
        parse=lambda args: {},
        function=start,
        risk=Risk.WRITE,
        effect=Effect.NONE,  # the keeper starts one process for a call, however often it is asked
        timeout=_TIMEOUT,
        predicate=lambda context: assessment,
        quick_to_assess=True,
    )


def no_longer_hosted(run: Run) -> str:
    return f"The workspace no longer has a hosted agent named {run.agent}."


def prepare(
    agent: Agent, model: ModelChoice, context: Context, in_force: Sequence[Rule]
) -> tuple[Launch, Hosting]:
    """The context's scratch folder must be the agent's alone. Raises ToolError."""
    assert context.listed
    if problem := why_no_private_networks(context.sandbox):
        raise ToolError(f"A hosted agent needs Helix's gateway, which does not work. {problem}")
    program, preset = launching.Program(agent.preset, agent.command), PRESETS.get(agent.preset)
    served = formats_of(model)
    format = next(each for each in (preset.formats if preset else served) if each in served)
    key = f"helix-{secrets.token_urlsafe(32)}"
    access = Access(launching.RELAY_URL, key, model.bare_name, format, model.window)
    context.scratch.mkdir(parents=True, exist_ok=True)
    spec = launching.spec_of(program, access, context)
    launch = Launch(
        key=context.idempotency_key,
        name=f"agent-{agent.name}"[:40],
        command=context.redactor.redact(shlex.join(program.command)),
        spec=spec,
        reach=Reach(
            hosts=tuple(hosts_without_a_card(context, in_force)),
            helix=context.listed.helix,
            proxies=owners_proxies.for_programs([os.path.basename(program.command[0])]),
        ),
        limits=context.limits,
        redacted={**context.redactor.values, key: "relay_key"},
    )
    hosting = Hosting(
        run=context.run_id,
        model=model.name,
        key=key,
        pipes=launching.pipes_in(context.scratch).folder,
        folder=str(context.workspace_paths.seen_at),
    )
    return launch, hosting


def hosts_without_a_card(context: Context, in_force: Sequence[Rule]) -> list[str]:
    """The package sources, and the hosts that rules allow every command."""
    assert context.listed
    sources = [host for host in sources_of(context) if not rules.restricting(in_force, host)]
    return [*sources, *context.listed.allowed]
