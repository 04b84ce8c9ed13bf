"""Previews of commands that apply a plan, made by running the program's own preview command.

`base` says what a forecaster is. `terraform`, `kubectl` and `django` each define one, and
`django_probe` is the script that the project's own Django runs.
"""

import secrets
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from tools.base import Forecast
from tools.builtin.shell import through_connections
from tools.builtin.shell.command import Command
from tools.builtin.shell.forecasts import django, kubectl, terraform
from tools.builtin.shell.forecasts.base import Forecaster
from tools.builtin.shell.rehearsal import rehearse
from tools.builtin.shell.unrehearsed import run_on_workspace
from tools.classifier.reading import Nature, Part
from tools.context import Context
from tools.core.errors import ToolError
from tools.core.risk import Risk
from tools.core.tree import remove
from tools.sandbox.process import DidNotStart

_FORECASTERS: tuple[Forecaster, ...] = (terraform.FORECASTER, kubectl.FORECASTER, django.FORECASTER)
_NO_CREDENTIALS: dict[str, Any] = {"variables": {}, "contents": {}, "files": [], "sockets": []}
_LARGEST = 20_000_000


def applies(part: Part) -> bool:
    return _forecaster(part) is not None


def foresee(context: Context, **arguments: Any) -> Forecast:
    """Raises ToolError if there can be no preview."""
    command = Command.read(context, **arguments)
    part, *others = filter(applies, command.reading.parts)
    forecaster = _forecaster(part)
    name = f"helix-{secrets.token_hex(8)}"
    assert forecaster
    if others or not part.literal:
        raise ToolError("For a preview, apply one thing in a call, with no variables in it.")
    folder = context.scratch / "tmp" / name
    folder.mkdir(parents=True)
    try:
        seen_at = Path("/tmp", name) if context.sandbox.works else folder
        commands = forecaster.commands(part.words)
        steps = "".join(_step(words, seen_at / step) for step, words in commands.items())
        said = _run(command, part, f"helix_preview() {{\n{steps}}}\n", forecaster, context)
        return forecaster.read(
            {step: _result(folder / step, said, forecaster) for step in commands}
        )
    finally:
        remove(folder)


def _forecaster(part: Part) -> Forecaster | None:
    if part.nature is Nature.READ:
        return None
    verbs = {each.words[:2] for each in part.invocations}
    return next((each for each in _FORECASTERS if verbs & each.verbs), None)


def _step(words: list[str], path: Path) -> str:
    """The shell line for one step. It writes to files, which the command's pipes cannot garble."""
    line = shlex.join(["env", *words] if "=" in words[0] else words)  # 'A=1' would be a program
    output, errors, code = (shlex.quote(f"{path}{end}") for end in ("", ".err", ".code"))
    return f"{line} >{output} 2>{errors}; echo $? >{code}\n"


def _run(
    command: Command, part: Part, function: str, forecaster: Forecaster, context: Context
) -> str:
    rehearsed = context.sandbox.works and not command.needs()
    text = _replaced(command.text, part, "helix_preview")
    before = command.reading.parts[: command.reading.parts.index(part)]
    for other in () if rehearsed else command.reading.parts:
        reads = other.nature is Nature.READ and other.risk is Risk.SAFE
        if other.words[:1] == (">",) and other not in before:  # the workspace is read-only
            text = _replaced(text, other, ">/dev/null")
        elif (
            other is not part
            and not (other in before and reads)
            and not through_connections.is_plain(other)
        ):
            if other in before:
                raise ToolError(f"For a preview, run `{other.text}` in a call of its own first.")
            text = _replaced(text, other, ":")
    stand_in = replace(command, text=function + text)
    if forecaster.offline:
        bare = (c.model_copy(update=_NO_CREDENTIALS) for c in command.connections)
        offline = replace(command.reading, network=False)
        stand_in = replace(stand_in, reading=offline, connections=tuple(bare), secrets=())
    try:
        if rehearsed:
            return rehearse(stand_in, context).output
        return run_on_workspace(stand_in, context, read_only=True).output
    except DidNotStart as error:
        raise ToolError(f"The sandbox failed: {error}") from None


def _replaced(text: str, part: Part, replacement: str) -> str:
    if text.count(part.text) != 1:
        raise ToolError("For a preview, give the command on its own.")
    return text.replace(part.text, replacement)


def _result(path: Path, said: str, forecaster: Forecaster) -> str:
    output, errors, code = (_text(path.with_suffix(end)) for end in ("", ".err", ".code"))
    if code.strip() not in forecaster.good_exits or (code.strip() != "0" and not output):
        raise ToolError(f"The preview failed. {errors or output or said}".strip()[:5000])
    return output


def _text(path: Path) -> str:
    """Read a file that the preview wrote. A link is ignored, as it could lead to a host's file."""
    if path.is_symlink() or path.parent.is_symlink() or not path.is_file():
        return ""
    if path.stat().st_size > _LARGEST:
        raise ToolError("The preview is too large to be read.")
    return path.read_text(errors="replace")
