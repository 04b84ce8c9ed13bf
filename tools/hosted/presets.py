"""The hosted agents that Helix knows, and how each is pointed at the relay."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum


class Format(StrEnum):
    """The form of a request to a model."""

    CHAT = "chat"
    RESPONSES = "responses"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"

    @property
    def label(self) -> str:
        return {
            Format.CHAT: "OpenAI's chat format",
            Format.RESPONSES: "OpenAI's Responses format",
            Format.ANTHROPIC: "Anthropic's format",
            Format.GEMINI: "Gemini's format",
        }[self]


@dataclass(frozen=True)
class Access:
    """How an agent reaches its model."""

    url: str  # of the relay: http://ADDRESS:PORT
    key: str  # the run's token
    model: str  # without its provider
    format: Format
    window: int  # the tokens that the model's context holds


@dataclass(frozen=True)
class Setup:
    variables: dict[str, str]
    files: dict[str, str]  # by their path under the agent's private HOME


@dataclass(frozen=True)
class Preset:
    name: str
    title: str
    command: tuple[str, ...]
    install_line: str
    formats: tuple[Format, ...]
    setup: Callable[[Access], Setup]


def _codex(access: Access) -> Setup:
    config = f"""\
model = {json.dumps(access.model)}
model_provider = "helix"
approval_policy = "never"
sandbox_mode = "danger-full-access"
web_search = "disabled"

[model_providers.helix]
name = "Helix"
base_url = "{access.url}/v1"
env_key = "HELIX_RELAY_KEY"
wire_api = "responses"
"""
    return Setup({"HELIX_RELAY_KEY": access.key}, {".codex/config.toml": config})


def _opencode(access: Access) -> Setup:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{access.url}/v1", "apiKey": access.key},
        "models": {access.model: {}},
    }
    config = {"model": f"helix/{access.model}", "provider": {"helix": provider}}
    variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
    return Setup(variables | {"OPENCODE_DISABLE_MODELS_FETCH": "1"}, {})


def _claude_code(access: Access) -> Setup:
    variables = {"ANTHROPIC_BASE_URL": access.url, "ANTHROPIC_AUTH_TOKEN": access.key}
    return Setup(variables | {"ANTHROPIC_MODEL": access.model}, {})


def _gemini_cli(access: Access) -> Setup:
    variables = {"GOOGLE_GEMINI_BASE_URL": access.url, "GEMINI_API_KEY": access.key}
    return Setup(variables | {"GEMINI_MODEL": access.model}, {})


_ALL = (
    Preset(
        name="codex",
        title="Codex",
        command=("codex-acp",),
        install_line="npm install --global @zed-industries/codex-acp",
        formats=(Format.RESPONSES,),
        setup=_codex,
    ),
    Preset(
        name="opencode",
        title="opencode",
        command=("opencode", "acp"),
        install_line="npm install --global opencode-ai",
        formats=(Format.CHAT,),
        setup=_opencode,
    ),
    Preset(
        name="claude-code",
        title="Claude Code",
        command=("claude-agent-acp",),
        install_line="npm install --global @agentclientprotocol/claude-agent-acp",
        formats=(Format.ANTHROPIC,),
        setup=_claude_code,
    ),
    Preset(
        name="gemini-cli",
        title="Gemini CLI",
        command=("gemini", "--acp"),
        install_line="npm install --global @google/gemini-cli",
        formats=(Format.GEMINI,),
        setup=_gemini_cli,
    ),
)
PRESETS = {preset.name: preset for preset in _ALL}
