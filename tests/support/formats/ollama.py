"""Ollama: OpenAI's chat format, its own routes, and its silent way with a full context."""

import json
from dataclasses import dataclass

from tests.support.formats import chat


@dataclass
class Ollama:
    name: str = "smol"
    context: int = 4096
    capabilities: tuple = ("completion", "tools", "vision")
    parameters: str = 'stop "<|im_end|>"'
    loaded: bool = False

    def answer(self, path, body):
        """Return the status and the body for one of Ollama's own routes."""
        if path == "/api/ps":
            running = {"name": f"{self.name}:latest", "context_length": self.context}
            return 200, {"models": [running] if self.loaded else []}
        if body["model"] != self.name:
            return 404, {"error": f"model '{body['model']}' not found"}
        if path == "/api/generate":
            self.loaded = True
            return 200, {"done": True, "done_reason": "load"}
        return 200, {
            "parameters": self.parameters,
            "capabilities": self.capabilities,
            "model_info": {"llama.context_length": 131_072},
        }

    def check(self, body):
        effort = body.get("reasoning_effort", "none")
        if effort not in ("none", "low", "medium", "high", "max"):
            return f"invalid reasoning value: {effort!r}"
        if effort != "none" and "thinking" not in self.capabilities:
            return f'"{self.name}" does not support thinking'
        schemas = [
            each for tool in chat.tools(body).values() for each in tool["properties"].values()
        ]
        if not all(isinstance(schema, dict) for schema in schemas):
            return "json: cannot unmarshal bool into Go struct field of type api.ToolProperty"
        return ""

    def tokens(self, body):
        """Like many real tokenizers, this gives each digit a token of its own."""
        text = json.dumps(body, ensure_ascii=False)
        digits = sum(map(str.isdigit, text))
        return digits + (len(text) - digits) // 4

    def read(self, body):
        """Drop the oldest messages until the rest fit, but for the system's and the last."""
        messages = list(body["messages"])
        while self.tokens({**body, "messages": messages}) > self.context:
            if not (older := [each for each in messages[:-1] if each["role"] != "system"]):
                break
            messages.remove(older[0])
        return {**body, "messages": messages}
