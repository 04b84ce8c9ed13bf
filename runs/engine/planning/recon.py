"""What a model is told before it plans: the workspace, relevant memories, and earlier runs."""

from collections.abc import Callable

from runs.engine.context import memories
from runs.engine.context.permissions import Permissions
from runs.engine.context.tool_context import context_for
from runs.models import Autonomy, Run
from tools.core.text import head_and_tail, shorten, storable
from tools.secrets.connections import Keyring
from tools.survey import survey

_READERS = {"read_file", "list_files", "search", "shell"}


def prepare(run: Run) -> Callable[[], str]:
    """Reads the rows now. The function that it gives looks at the files."""
    permissions = Permissions.over(run)
    context = context_for(permissions.workspace, run)
    remembered = memories.newest(memories.within_reach(run.workspace_id, run.user_id))
    earlier, query = _earlier_runs(run), run.goal or run.runbook
    # At advisory, nothing is run before it is approved.
    may_run_git = "shell" in permissions.grants and permissions.autonomy != Autonomy.ADVISORY

    def look() -> str:
        sections = {
            "Earlier in this conversation": earlier,
            "What you can reach": _reach(context.keyring),
            "Remembered": memories.as_lines(memories.ranked(remembered, query, 8)),
            **(survey(context, may_run_git=may_run_git) if _READERS & permissions.grants else {}),
        }
        text = "\n\n".join(f"# {title}\n{body}" for title, body in sections.items() if body)
        return storable(context.redactor.redact(text)) or "(There is nothing to see.)"

    return look


def _reach(keyring: Keyring) -> str:
    lines = []
    for name, each in keyring.connections.items():
        uses = [*each.programs, *["tests and framework commands"] * each.development]
        ways = [
            f"shell, for {', '.join(uses)}" * bool(uses),
            "sql" * each.is_database,
            f"http_request, to {', '.join(each.hosts)}" * bool(each.reads or each.headers),
        ]
        lines.append(
            f"- The connection {name}, with {'; '.join(filter(None, ways))}. {each.description}"
        )
    lines += [f"- Named secrets: {', '.join(keyring.secrets)}"] * bool(keyring.secrets)
    lines += [f"- Hosts for http_request: {', '.join(keyring.hosts)}"] * bool(keyring.hosts)
    return "\n".join(lines)


def _earlier_runs(run: Run) -> str:
    """A child run's context is isolated: it knows only its own goal."""
    if run.parent_id:
        return ""
    before = run.conversation.runs.filter(parent=None, created_at__lt=run.created_at)
    return "\n".join(map(_recap, list(before.order_by("-created_at")[:5])[::-1]))


def _recap(run: Run) -> str:
    result = run.result or {}
    said = run.messages.order_by("seq").values_list("text", flat=True)
    files = ", ".join(change["path"] for change in result.get("changes", [])[:20])
    lines = [
        f"## {head_and_tail(run.goal or run.title, 1000)} ({run.status})",
        *(f"The operator said: {shorten(text, 300)}" for text in list(said)[-5:]),
        head_and_tail(result.get("summary", ""), 1500),
        files and f"It changed: {files}",
    ]
    return "\n".join(filter(None, lines))
