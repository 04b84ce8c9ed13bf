"""Adds and fires triggers, and holds the plugins that the tests of triggers use."""

from tests.support.api import Run, step
from tests.support.paths import ROOT

EXAMPLE = ROOT / "example/orders"


TIMEOUT = {"order": 7, "reason": "timeout"}
BELLS = """
from helix_operator.plugins import Context, capability, service, tool

@tool(risk="safe", effect="irreversible")
def ring(context: Context, names: list[str], sender: str = "a bell") -> str:
    '''Fire these triggers.'''
    with open(context.workspace / "rung", "a") as log:
        log.write("once\\n")
    for name in names:
        context.emit(name, {"from": sender})
    return "Rung."

@service(id="keys", capabilities=["take"])
class Keys:
    @capability(risk="safe", approval="auto", key="key-{number}")
    def take(self, number: int) -> str:
        '''Take a key.'''
        return "Taken."
"""


LOOK = step("list_files")


def add(ws, name="orders.failed", expect=201, **fields):
    return ws.api.post(f"workspaces/{ws.id}/triggers/", {"name": name, **fields}, expect)


def fire(ws, payload=TIMEOUT, name="orders.failed", key=""):
    return Run(
        ws.api, ws.api.post(f"triggers/{name}/", payload, 202, headers={"Idempotency-Key": key})
    )


def saved(ws, text):
    return ws.api.post(f"workspaces/{ws.id}/runbooks/", {"text": text}, 201)["id"]
