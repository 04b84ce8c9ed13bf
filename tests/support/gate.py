"""An outside agent that asks the gate about its calls."""

from tests.support.api import Run


class Agent:
    def __init__(self, ws, api):
        self.ws, self.api = ws, api

    def ids(self, call_id):
        return {"workspace": self.ws.id, "thread": "t", "call_id": call_id}

    def ask(self, call_id, tool="shell", wait=0, autonomy="semi", **args):
        question = {
            **self.ids(call_id),
            "tool": tool,
            "args": args,
            "wait": wait,
            "autonomy": autonomy,
        }
        answer = self.api.post("gate/", question)
        self.run = Run(self.ws.api, self.ws.api.get(f"runs/{answer['run']}/"))
        return answer
