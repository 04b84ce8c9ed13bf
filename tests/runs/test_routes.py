"""Every route, tried by everyone. A route that is not in `route_table.py` fails the test."""

import json
import re

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from helixsite.asgi import application
from runs.audit.chain import sha256
from runs.models import (
    Agent,
    Approval,
    Draft,
    GateRequest,
    HookDelivery,
    Invitation,
    McpServer,
    Membership,
    Memory,
    Promotion,
    Receiver,
    Rule,
    Run,
    SavedConnection,
    SavedModel,
    SavedRunbook,
    Secret,
    Token,
    Trigger,
)
from runs.services.access import Actor
from runs.services.accounts import accounts, invitations, tokens
from tests.runs.route_table import BOOK, FOR_STARTERS, ON_A_REVIEW, PEOPLE, SOCKETS, TABLE
from tests.support.api import runbook, step
from tests.support.previews import process_row


def routes(patterns=None, before=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        text = re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", str(each.pattern)).strip("^$")
        route = before + re.sub(r"<\w+:", "<", text)
        yield from routes(each.url_patterns, route) if isinstance(each, URLResolver) else [route]


def rules_for(route):
    if route.startswith("admin/"):
        return dict.fromkeys(("GET", "POST"), "admin"), {}
    entry = TABLE[route]
    methods, body = (entry, {}) if isinstance(entry, str) else entry
    return dict(pair.split() for pair in methods.split(", ")), body


def a_review(ws):
    """Only the rows, so that it needs no sandbox."""
    run = Run.objects.get(pk=ws.start(runbook=BOOK).id)
    run.draft = Draft.objects.create(conversation=run.conversation)
    run.save(update_fields=["draft"])
    detail = {"review": {"state": "", "own": {}}}
    return Approval.objects.create(run=run, seq=1, kind="review", choices=[], detail=detail)


@pytest.fixture
def world(idle_ws, start_driver, api_for, member):
    ws, driver = idle_ws, start_driver()
    run = ws.start(runbook=runbook(step("write_file", path="a", content="a"), name="Canary"))
    card = run.card()
    driver.stop()
    users = {role: member(role, role).user for role in ("viewer", "operator", "owner")}
    users |= {"anonymous": None, "outsider": api_for("outsider").user, "admin": ws.api.user}
    own = {"workspace_id": ws.id}
    for user in filter(None, users.values()):
        key = sha256(json.dumps([user.pk, ws.id, "t", "c"]))
        GateRequest.objects.create(run_id=run.id, key=key, args={})
    Promotion.objects.create(call_id=card["call"], run_id=run.id)
    link = invitations.create(actor=Actor(ws.api.user))
    draft = Draft.objects.create(conversation_id=run.conversation)
    trigger = Trigger.objects.create(**own, name="a", goal="Go", sender="github")
    ids = {
        "drafts": draft.pk,
        "previews": f"8123-{draft.pk}",
        "processes": process_row(card["call"], draft=draft).pk,
        "workspaces": ws.id,
        "runs": run.id,
        "conversations": run.conversation,
        "cards": card["id"],
        "review": a_review(ws).pk,
        "approvals": card["id"],
        "calls": card["call"],
        "attachments": ws.attach("a.txt", b"a")["id"],
        "tokens": Token.objects.get(user=ws.api.user).pk,
        "rules": Rule.objects.create(**own, ruling="ask", tool="wait").pk,
        "agents": Agent.objects.create(**own, name="a").pk,
        "memories": Memory.objects.create(**own, text="a").pk,
        "runbooks": SavedRunbook.objects.create(**own, name="a", text=BOOK).pk,
        "receivers": Receiver.objects.create(**own, channel="slack", topics=[]).pk,
        "connections": SavedConnection.objects.create(**own, name="a").pk,
        "secrets": Secret.objects.create(**own, name="A").pk,
        "mcp-servers": McpServer.objects.create(name="a").pk,
        "triggers": trigger.name,
        "hooks": trigger.name,
        "deliveries": HookDelivery.objects.create(
            trigger=trigger, outcome="filtered", payload={}
        ).pk,
        "invitation": link.split("/")[-2],
        "setup": accounts.setup_link().split("/")[-2],
        "members": "viewer",
        "run": run.id,
        run.id: "pause",
        "people": "viewer",
        "viewer": "promote",
        "a": "off",  # after the trigger's name
        "invitations": Invitation.objects.get().pk,
        "models": SavedModel.objects.create(name="ollama:a").pk,
        "memberships": Membership.objects.get(role="viewer").pk,
    }
    return users, ids


def attempt(ids, route, method, user, scope="full"):
    """The answer, with whatever the request did taken back."""
    ids = ids | {"cards": ids["review"]} if route in ON_A_REVIEW else ids
    parts = []
    for part in route.split("/"):
        parts.append(ids.get(parts[-1], "1") if part.startswith("<") else part)
    url = "/" + "/".join(parts).replace("\\.(jsonl|csv)", ".csv")
    body = {k: v.format(**ids) if str(v)[:2] == "{w" else v for k, v in rules_for(route)[1].items()}
    client = Client()
    with transaction.atomic():
        if route.startswith(("api/", "metrics")):
            secret = tokens.create(actor=Actor(user), scope=scope)[1] if user else ""
            headers = {"Authorization": f"Bearer {secret}"} if user else {}
            answer = client.generic(
                method, url, json.dumps(body), "application/json", headers=headers
            )
        else:
            if user:
                client.force_login(user)
            answer = client.post(url, body) if method == "POST" else client.generic(method, url)
        transaction.set_rollback(True)
    return answer


def is_refusal(answer):
    to_login = re.match(r"/(admin/)?login/\?next=", answer.get("Location", ""))
    return answer.status_code in (401, 403, 404) or bool(to_login)


def test_the_table_has_every_route_and_no_other():
    assert {route for route in routes() if not route.startswith("admin/")} == set(TABLE)


@pytest.mark.slow
def test_each_route_admits_exactly_those_whom_the_table_names(world):
    users, ids = world
    wrong = []
    for route in TABLE:
        least = rules_for(route)[0]
        for method in ("GET", "POST", "PATCH", "PUT", "DELETE"):
            if method not in least:
                answer = attempt(ids, route, method, users["admin"])
                if answer.status_code != 405 and route != "login/":
                    wrong.append((route, method, "has no rule", answer.status_code))
                continue
            allowed = PEOPLE[PEOPLE.index(least[method]) :] if least[method] in PEOPLE else ()
            for who, user in users.items():
                answer = attempt(ids, route, method, user)
                leaks = (
                    who in PEOPLE[:2]
                    and ids["runs"].encode() in answer.content
                    and answer.status_code == 200
                )
                hides = (
                    who != "outsider"
                    or least[method] not in PEOPLE[2:5]
                    or answer.status_code == 404
                )
                if (
                    is_refusal(answer) == (who in allowed)
                    or answer.status_code == 500
                    or leaks
                    or not hides
                ):
                    wrong.append((route, method, who, answer.status_code))
    assert wrong == []


def test_only_admins_get_into_the_admin(world):
    users, ids = world
    users["owner"].is_staff = True
    users["owner"].save()
    inside = [route for route in routes() if route.startswith("admin/") and "logout" not in route]
    admitted = [
        (route, who)
        for route in inside
        for who in ("anonymous", "outsider", "owner")
        if not is_refusal(attempt(ids, route, "GET", users[who]))
    ]
    assert (len(inside) > 50, admitted) == (True, [])


@pytest.mark.parametrize("scope", ["start", "read"])
def test_a_limited_token_does_only_what_its_scope_says(world, scope):
    users, ids = world
    wrong = []
    without_tokens = ("api/v1/", "api/v1/hooks/<name>/")
    for route in (
        each for each in TABLE if each.startswith("api/v1/") and each not in without_tokens
    ):
        for method in rules_for(route)[0]:
            reads = (method == "GET" and "mcp" not in route) or "policy" in route
            may = reads or (scope == "start" and FOR_STARTERS.fullmatch(f"{method} {route}"))
            answer = attempt(ids, route, method, users["admin"], scope)
            if (answer.status_code == 403) == bool(may):
                wrong.append((route, method, answer.status_code))
    assert wrong == []


def test_each_socket_admits_those_whom_the_table_names_and_no_foreign_origin(world):
    users, ids = world
    assert {
        str(each.pattern) for each in application.helix.application_mapping["websocket"].routes
    } == set(SOCKETS)

    @async_to_sync
    async def opens(route, cookie, origin):
        headers = [(b"host", b"localhost:8000"), (b"origin", origin), (b"cookie", cookie.encode())]
        path = re.sub(r"(\w+)/<id>", lambda match: f"{match[1]}/{ids[match[1]]}", route)
        socket = WebsocketCommunicator(application, f"/{path}", headers)
        opened, _ = await socket.connect(30)
        await socket.disconnect(timeout=30)
        return opened

    for who, user in users.items():
        client = Client()
        if user:
            client.force_login(user)
        cookie = client.cookies.output(attrs=[], header="")
        for route, least in SOCKETS.items():
            may = least in PEOPLE and PEOPLE.index(who) >= PEOPLE.index(least)
            assert opens(route, cookie, b"http://localhost:8000") == may, (who, route)
            assert not opens(route, cookie, b"http://localhost:8001")
