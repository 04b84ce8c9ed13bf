"""A hosted agent's sandbox. It gets the draft, its own program, a private HOME and no secret."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tools.context import Context
from tools.core.errors import ToolError
from tools.core.tree import remove, replace_file
from tools.hosted.channel import Pipes
from tools.hosted.presets import PRESETS, Access, Setup
from tools.launch import environment
from tools.launch.mounts import View
from tools.launch.specs import spec_for
from tools.launch.toolchains import named_program
from tools.sandbox.base import Bind, Spec

# Where the relay listens, in the draft's private network.
RELAY_ADDRESS, RELAY_PORT = "127.0.0.54", 7117
RELAY_URL = f"http://{RELAY_ADDRESS}:{RELAY_PORT}"


@dataclass(frozen=True)
class Program:
    """An agent as an admin has set it up."""

    preset: str
    own_command: Sequence[str]

    @property
    def command(self) -> Sequence[str]:
        return self.own_command or PRESETS[self.preset].command

    @property
    def how_to_install(self) -> str:
        """What to say if it is not on this machine."""
        remedy = "or correct the agent's command"
        if self.preset:
            remedy = f"with `{PRESETS[self.preset].install_line}`"
        missing = f"The program `{self.command[0]}` was not found."
        return f"{missing} Install it where Helix's workers run, {remedy}."

    def setup(self, access: Access) -> Setup:
        return PRESETS[self.preset].setup(access) if self.preset else Setup({}, {})


def pipes_in(scratch: Path) -> Pipes:
    return Pipes(scratch / "pipes")


def spec_of(program: Program, access: Access, context: Context) -> Spec:
    """The context's scratch folder must be the agent's alone. Raises ToolError."""
    try:
        command, shown = named_program(program.command, context.workspace_paths)
    except ToolError:
        raise ToolError(program.how_to_install) from None
    setup = program.setup(access)
    for name, text in setup.files.items():
        _write_in(context.scratch / "home", name, text)
    variables = {
        **environment.variables(context, project_programs=True),
        **context.variables,
        **setup.variables,
        "HELIX_RELAY_URL": access.url,
        "HELIX_RELAY_KEY": access.key,
    }
    view = View(
        Bind.in_place(context.root, writable=True),
        masked=tuple(context.secret_files.to_mask()),
        network=True,
        package_credentials=False,
        settings=shown,
        lent=(pipes_in(context.scratch).make(),),
        runs_git=True,
    )
    return spec_for(Pipes.around(command), context, view, variables)


def with_a_direct_way_to_the_relay(spec: Spec) -> Spec:
    """Call this after the gateway has set the proxy variables."""
    direct = dict.fromkeys(("no_proxy", "NO_PROXY"), RELAY_ADDRESS)
    return replace(spec, variables={**spec.variables, **direct})


def _write_in(home: Path, name: str, text: str) -> None:
    """The agent has used this folder before, and may have left links that lead out of it."""
    for folder in reversed(Path(name).parents[:-1]):
        if (home / folder).is_symlink() or not (home / folder).is_dir():
            remove(home / folder)
    remove(home / name)
    replace_file(home / name, text.encode())
