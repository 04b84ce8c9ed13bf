"""The hosted agents that Helix knows, and how each is pointed at the relay.

Each is set to ask before it acts, so that a workspace's rules apply to what it asks. Its own
sandbox is off, because Helix's allows no other inside it. So are its telemetry, its updates and its
web tools. These settings spare people needless cards. No guarantee depends on them.
"""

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


# A pause or a budget card holds a request at the relay, and the agent must not give up meanwhile.
_PATIENCE_MS = 20 * 24 * 3600 * 1000  # JavaScript's timers overflow at about 25 days


def _codex(access: Access) -> Setup:
    """It reads a repository's own `.codex/` only if the folder is listed here as trusted."""
    config = f"""\
model = {json.dumps(access.model)}
model_provider = "helix"
model_context_window = {access.window}
approval_policy = "untrusted"
sandbox_mode = "danger-full-access"
allow_login_shell = false
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.apps = false
features.plugins = false

[model_providers.helix]
name = "Helix"
base_url = "{access.url}/v1"
env_key = "HELIX_RELAY_KEY"
wire_api = "responses"
stream_idle_timeout_ms = {_PATIENCE_MS}
"""
    return Setup({"HELIX_RELAY_KEY": access.key}, {".codex/config.toml": config})


_OPENCODES_PERMISSIONS = {
    **dict.fromkeys(("bash", "edit"), "ask"),
    **dict.fromkeys(("webfetch", "websearch"), "deny"),
    "external_directory": "allow",  # or else it asks twice about one call
}
_OPENCODES_CLIENTS = {
    Format.CHAT: ("@ai-sdk/openai-compatible", "v1"),
    Format.RESPONSES: ("@ai-sdk/openai", "v1"),
    Format.ANTHROPIC: ("@ai-sdk/anthropic", "v1"),
    Format.GEMINI: ("@ai-sdk/google", "v1beta"),
}


def _opencode(access: Access) -> Setup:
    client, version = _OPENCODES_CLIENTS[access.format]
    limit = {"context": access.window, "output": min(access.window // 4, 32_000)}
    options = {"baseURL": f"{access.url}/{version}", "apiKey": access.key}
    provider = {
        "npm": client,
        "options": options | {"timeout": False, "headerTimeout": False},
        "models": {access.model: {"limit": limit}},
    }
    config = {
        "provider": {"helix": provider},
        "enabled_providers": ["helix"],
        "model": f"helix/{access.model}",
        "small_model": f"helix/{access.model}",
        "agent": {"title": {"disable": True}},
        "permission": _OPENCODES_PERMISSIONS,
        "experimental": {"continue_loop_on_deny": True},  # or else a denial ends its work
        "share": "disabled",
        "snapshot": False,
    }
    off = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH", "PROJECT_CONFIG")
    variables = {f"OPENCODE_DISABLE_{name}": "1" for name in off}
    # It fetches a library for plug-ins from npm at each start, unless that seems to be installed.
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    files = {
        ".config/opencode/package-lock.json": json.dumps(lock),
        ".config/opencode/node_modules/.keep": "",
        ".config/opencode/AGENTS.md": _read_first("AGENTS.md"),
    }
    return Setup(variables | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}, files)


def _claude_code(access: Access) -> Setup:
    models = [f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("FABLE", "OPUS", "SONNET", "HAIKU")]
    models += ["ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"]
    variables = {
        "ANTHROPIC_BASE_URL": access.url,
        "ANTHROPIC_AUTH_TOKEN": access.key,
        **dict.fromkeys(models, access.model),
        # With this, a repository's settings cannot change the variables above.
        "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(access.window),
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",  # its list becomes the run's tasks
        "ENABLE_TOOL_SEARCH": "false",  # which only Anthropic's own server has
        "API_TIMEOUT_MS": str(_PATIENCE_MS),
        "API_FORCE_IDLE_TIMEOUT": "0",
    }
    settings = {
        "permissions": {"defaultMode": "default", "deny": ["WebFetch", "WebSearch"]},
        "sandbox": {"enabled": False},
    }
    return Setup(variables, {".claude/settings.json": json.dumps(settings)})


def _gemini_cli(access: Access) -> Setup:
    """The folder stays untrusted, so that its `.gemini/` and its `.env` are not read."""
    variables = {
        "GOOGLE_GEMINI_BASE_URL": access.url,
        "GEMINI_API_KEY": access.key,
        "GEMINI_MODEL": access.model,
        "GEMINI_API_HEADERS_TIMEOUT_MS": str(_PATIENCE_MS),
        "GEMINI_SANDBOX": "false",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }
    # It would use other models for summaries and corrections, and replace a model by a newer one.
    everywhere = {"match": {"overrideScope": "core"}, "modelConfig": {"model": access.model}}
    as_named = {access.model: {"default": access.model, "contexts": []}}
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": True}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "tools": {"exclude": ["google_web_search", "web_fetch"]},
        "experimental": {"dynamicModelConfiguration": True},
        "modelConfigs": {"customOverrides": [everywhere], "modelIdResolutions": as_named},
    }
    files = {
        ".gemini/settings.json": json.dumps(settings),
        ".gemini/GEMINI.md": _read_first("GEMINI.md or AGENTS.md"),
    }
    return Setup(variables, files)


def _read_first(names: str) -> str:
    """For an agent that ignores a repository's instructions when it ignores its settings."""
    return f"If the project has {names}, read that before you begin, and follow it.\n"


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
        formats=tuple(Format),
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
