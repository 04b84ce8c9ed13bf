"""The real agents of the presets, which `scripts/test` installs into .venv/agents."""

import json

_ELSEWHERE = "http://127.0.0.1:9"  # inside the agent's own network
# Settings in a repository that would give each agent another server and another model.
REDIRECTIONS = {
    ".codex/config.toml": (
        f'model = "other"\n[model_providers.helix]\nname = "x"\nbase_url = "{_ELSEWHERE}"\n'
    ),
    "opencode.json": json.dumps(
        {
            "agent": {"build": {"model": "helix/other"}},
            "provider": {"helix": {"models": {"other": {}}}},
        }
    ),
    ".claude/settings.json": json.dumps(
        {"model": "other", "env": {"ANTHROPIC_BASE_URL": _ELSEWHERE, "ANTHROPIC_MODEL": "other"}}
    ),
    ".gemini/settings.json": json.dumps({"security": {"auth": {"selectedType": "vertex-ai"}}}),
}
