"""Every page, empty and full, on a real server with a scripted model.

The accessibility test visits them, and `scripts/screenshots` takes their pictures.
"""

import shutil
import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.api import runbook, sh, step
from tests.support.browser import PHONE, QUIET, chromium, sign_in_first
from tests.support.drafts import in_draft, work
from tests.support.hooks import add_preset, deliver
from tests.support.model import Model, Say, done, finish, plan, task, use
from tests.support.network import Site, serving
from tests.support.paths import ROOT
from tests.support.pictures import png
from tests.support.server import Server
from tests.support.waiting import until

TABS = (
    "runs",
    "runbooks",
    "runbooks/new",
    "triggers",
    "files",
    "memories",
    "agents",
    "tools",
    "network",
    "connections",
    "connections/?preset=git&",
    "rules",
    "members",
    "notifications",
    "settings",
)


def model_settings(model):
    prices = {"HELIX_MODEL_INPUT_PRICE": "3", "HELIX_MODEL_OUTPUT_PRICE": "15"}
    return {"HELIX_MODEL": "openai:scripted", "HELIX_MODEL_BASE_URL": model.url, **prices}


def empty_pages(server, folder):
    """Names with their addresses. Each must be visited before the next is asked for."""
    yield "welcome", "/"
    for name in (
        "inbox",
        "runs",
        "insights",
        "models",
        "account",
        "people",
        "extensions",
        "workspaces/new",
        "nothing",
    ):
        yield f"empty-{name}", f"/{name}/"
    (folder / "blank").mkdir()
    blank = server.api.workspace(folder / "blank")
    yield "empty-workspace", f"/workspaces/{blank.id}/"
    yield from ((f"empty-{tab}", f"/workspaces/{blank.id}/{tab}/") for tab in TABS)


def repair(ws, model):
    fix = use("edit_file", path="shop/total.py", old="return int(", new="return round(")
    tasks = [
        task(
            "round",
            title="Round the total",
            done_when="Totals are exact to the cent",
            check="python3 -m unittest",
        ),
        task(
            "review",
            title="Look for the same fault elsewhere",
            done_when="No other int() cuts off money",
            risk="safe",
        ),
    ]
    model.script(
        Say(
            "I will run the tests to see what fails.", [use("shell", command="python3 -m unittest")]
        ),
        [use("read_file", path="shop/total.py"), plan(*tasks)],
        Say("`int()` cuts 2378.81 down to 2378. It should round.", [fix]),
    )
    run = ws.start(goal="Make the failing test pass")
    run.card()
    return run


def full_pages(server, model, folder):
    ws = server.api.workspace(Path(shutil.copytree(ROOT / "example/project", folder / "shop")))
    run = repair(ws, model)
    yield "run-card", f"/runs/{run.id}/"
    model.script(done("round"), [use("search", pattern=r"\bint\("), done("review")])
    model.script(
        finish("The total is now **rounded** to the nearest cent, and all three tests pass.")
    )
    run.approve().completes()
    yield from (
        (f"run-{end or 'report'}", f"/runs/{run.id}/{end}")
        for end in ("", "changes/", "undo/", "tasks/", "replay/?autonomy=full")
    )
    yield "call", f"/calls/{run.calls[0]['id']}/"
    yield "card", f"/cards/{run.cards[-1]['id']}/"

    parent = every_kind_of_card(ws, model)
    ws.api.post(f"workspaces/{ws.id}/memories/", {"text": "Prices are always whole cents."}, 201)
    ws.rule("deny", prefix="git push --force")
    ws.rule("allow", "*", path="docs/", expires_at="2099-01-01T00:00:00Z")
    ws.rule("ask", "*", path="migrations/", demands={"approvers": 2, "role": "owner"})
    second = ws.run(step("write_file", path="migrations/0002.sql", content="-- tax\n")).approve()
    yield "run-second-approver", f"/runs/{second.id}/"
    yield from promotions(ws)
    hook = {"channel": "slack", "address": f"{model.url}/hook", "topics": ["ended"]}
    ws.api.post(f"workspaces/{ws.id}/receivers/", hook, 201)
    saved = {"text": runbook(sh("ls"), name="Nightly")}
    saved = ws.api.post(f"workspaces/{ws.id}/runbooks/", saved, 201)
    trigger = {"name": "nightly", "runbook": saved["id"], "cron": "0 3 1 1 *"}
    ws.api.post(f"workspaces/{ws.id}/triggers/", trigger, 201)
    add_preset(ws, "github-check")
    left_out = deliver(ws.api, "github", {"state": "success", "context": "ci/" * 60}, 200)
    yield "deliveries", "/triggers/hook/deliveries/"
    yield "delivery", f"/deliveries/{left_out['delivery']}/"
    asked = {"workspace": ws.id, "thread": "t", "call_id": "1", "title": "Coding agent"}
    asked |= {"tool": "shell", "args": {"command": "npm publish"}}
    yield "run-gate", f"/runs/{ws.api.post('gate/', asked)['run']}/"
    yield "run-children", f"/runs/{parent.id}/"
    yield from (
        (name or "home", f"/{name}/".replace("//", "/"))
        for name in ("", "inbox", "runs", "insights")
    )
    yield "workspace", f"/workspaces/{ws.id}/"
    yield from (
        (tab, f"/workspaces/{ws.id}/{tab}/")
        for tab in ("files", "memories", "agents", "rules", "triggers", "notifications")
    )
    yield "file", f"/workspaces/{ws.id}/files/?path=shop/total.py"
    yield from viewers(ws.api, model, folder)
    yield from reviews(ws.api, model, folder)
    yield from drafts(ws.api, model, folder)
    yield from background(ws.api, folder)
    yield from long_names(ws.api, model, folder)


RESTYLE = """\
sed -i 's/return int(/return round(/' shop/total.py
cp assets/.next assets/logo.png
mkdir -p shop/tax docs; mv README.md docs/README.md; rm exports/march.csv
printf 'RATES = {"de": 19}\\n\\n\\ndef rate(land):\\n    return RATES[land]\\n' > shop/tax/eu.py
seq 40 > uv.lock"""


def varied_project(api, folder):
    """A workspace in which `RESTYLE` makes every kind of change."""
    ws = api.workspace(Path(shutil.copytree(ROOT / "example/project", folder)))
    ws.write("assets/logo.png", png((200, 90, 60)))
    ws.write("assets/.next", png((70, 110, 220)))
    ws.write("exports/march.csv", "order,total\n1,2379\n")
    return ws


def viewers(api, model, folder):
    run = varied_project(api, folder / "store").run(sh(RESTYLE))
    yield "viewer-card", f"/cards/{run.card()['id']}/"
    yield "viewer-in-run", f"/runs/{run.id}/"
    run.approve().completes()
    yield "viewer-side-by-side", f"/runs/{run.id}/changes/?layout=split"
    yield "viewer-one-file", f"/runs/{run.id}/changes/?diff=shop/total.py&whole=1"


def commit_everything(ws):
    ws.write(".gitignore", "*.log\n__pycache__/\n")
    git = ["git", "-C", ws.root, "-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
        subprocess.run([*git, *words], check=True)


def reviews(api, model, folder):
    ws = varied_project(api, folder / "market")
    commit_everything(ws)
    commit = "git add -A; git -c user.name=Helix -c user.email=h@example.com commit -qm"
    commands = RESTYLE, f"{commit} 'Round the total, and add tax rates'", "echo done > build.log"
    *steps, _ = work(*commands, check="python3 -m unittest")
    summary = "`total()` now **rounds** to the nearest cent. I also added a table of tax rates."
    model.script(*steps, finish(summary))
    run = ws.start(goal="Round totals and add tax", draft=True, autonomy="full")
    first = run.review()
    yield "review", f"/cards/{first['id']}/"
    yield "review-in-run", f"/runs/{run.id}/"
    model.script(*work("echo '# Rates are percentages.' >> shop/tax/eu.py", name="explain"))
    notes = [{"path": "shop/tax/eu.py", "line": 1, "text": "Say what unit these are in."}]
    ws.write("shop/total.py", ws.read("shop/total.py").replace("return int(", "return abs("))
    run.decide(first, "revise", comment="Nearly there.", notes=notes)
    second = run.review()
    yield "review-sent-back", f"/cards/{first['id']}/?find=eu.py"
    yield "review-conflict", f"/cards/{second['id']}/?set=conflicts"
    pushing = in_draft(ws, "echo tidy >> README.md", "git push origin main")
    yield "review-unreviewed", f"/cards/{pushing.card()['id']}/"


def drafts(api, model, folder):
    ws = varied_project(api, folder / "outlet")
    model.script(*work("echo 19 > vat.txt", "echo 7 > reduced.txt", check="test -e vat.txt"))
    partly = ws.start(goal="Add the tax rates", draft=True, autonomy="full")
    partly.end_review("approve", paths=["vat.txt"]).completes()
    yield "draft-partly-applied", f"/runs/{partly.id}/"
    yield "draft-undo", f"/runs/{partly.id}/undo/"
    failed = in_draft(ws, "echo 1.5 > VERSION", "exit 1").rests("failed")
    yield "draft-failed", f"/runs/{failed.id}/"
    yield "draft-discard", f"/drafts/{failed.data['draft']}/discard/"
    step_id = partly.calls[0]["id"]
    yield "draft-fork", f"/calls/{step_id}/fork/"
    fork = api.post(f"conversations/{partly.conversation}/fork/", {"call": step_id}, 201)
    yield "draft-forked", f"/conversations/{fork['id']}/"
    in_draft(ws, "echo tidy >> README.md").review()
    yield "draft-list", f"/workspaces/{ws.id}/drafts/"
    for _ in range(2):
        beside = ws.run(step("wait", seconds=3600)).reaches("sleeping")
    yield "draft-beside", f"/runs/{beside.id}/"
    yield "draft-start", f"/workspaces/{ws.id}/"
    saved = api.post(f"workspaces/{ws.id}/runbooks/", {"text": runbook(sh("ls"))}, 201)
    yield "draft-runbook", f"/runbooks/{saved['id']}/"
    yield "draft-story", f"/admin/runs/run/{partly.id}/story/"


def background(api, folder):
    ws = varied_project(api, folder / "kiosk")
    ws.set(package_hosts=["mirror.example.test"])
    with serving(Site()) as site:
        ws.write("get.sh", f"curl -s {site.url}; curl -s https://fonts.example.test; true")
        run = ws.run(
            sh("python3 -u -m http.server 8123", background="web"),
            sh("echo 'Missing script: watch'; exit 0", background="styles"),
            sh("sh get.sh", hosts=[site.host]),
            sh("npm run api", background="api", hosts=["api.example.test"]),
            draft=True,
        )
        yield "processes-plan", f"/cards/{run.card('plan')['id']}/"
        run.approve().approve().approve().card()
    yield "processes", f"/runs/{run.id}/"
    yield "network", f"/workspaces/{ws.id}/network/"


def long_names(api, model, folder):
    """A workspace in which every name is as long as it may be, with the forms that edit things."""
    long = "unbroken_" * 6
    (folder / (long * 2)).mkdir()
    ws = api.workspace(folder / (long * 2))

    def add(kind, **body):
        return api.post(f"workspaces/{ws.id}/{kind}/", body, 201)

    agent = add("agents", name=long, description=long * 3, instructions=long * 9)
    steps = sh(f"echo {long * 2}"), {"goal": long * 2, "agent": long}
    inputs = {
        long: {"default": long * 2, "description": long},
        "dry_run": {"type": "boolean", "default": True},
    }
    saved = add("runbooks", text=runbook(*steps, name=long * 2, inputs=inputs))
    add("triggers", name=long, runbook=saved["id"], cron="0 3 1 1 *")
    add("memories", text=long * 4)
    add("secrets", name=long, value="a-long-secret")
    add("receivers", channel="slack", address=f"{model.url}/{long}", topics=["ended"])
    connection = ws.connect(
        long, hosts=[f"{long.replace('_', '-')}x.example"], description=long * 3
    )
    ws.rule("ask", "*", path=f"{long * 2}/")
    yield "long-remove-agent", f"/agents/{agent['id']}/remove/"
    yield "long-edit-agent", f"/agents/{agent['id']}/edit/"
    yield "long-agents", f"/workspaces/{ws.id}/agents/"
    api.delete(f"agents/{agent['id']}/")
    yield "long-runbook", f"/runbooks/{saved['id']}/"
    yield "long-edit-runbook", f"/runbooks/{saved['id']}/edit/"
    yield "long-edit-trigger", f"/triggers/{long}/edit/"
    yield "long-edit-connection", f"/connections/{connection['id']}/edit/"
    for tab in ("", "runbooks/", "triggers/", "memories/", "connections/", "rules/", "files/"):
        yield f"long-{tab or 'start'}", f"/workspaces/{ws.id}/{tab}"
    yield "long-home", "/"


def promotions(ws):
    notes = ws.run(*(step("write_file", path=f"notes/{n}.md", content="-") for n in range(6)))
    for _ in range(5):
        notes.approve()
    yield "backtest", f"/cards/{notes.card()['id']}/always-allow/"
    ws.rule("allow", prefix="cp README.md", earned=True)
    outcome = {"check": "test -s live/health", "after_seconds": 0, "rollback": "rm LIVE"}
    terms = {"evidence": ["test"], "authority": {"role": "owner"}, "outcome": outcome}
    steps = sh("python3 -m unittest", id="test"), {**sh("cp README.md LIVE"), "promotion": terms}
    release = ws.start(runbook=runbook(*steps, name="Go live"))
    release.card()
    yield "run-promotion", f"/runs/{release.id}/"
    release.approve().completes()
    (promotion,) = ws.api.all(f"runs/{release.id}/promotions/")
    until(lambda: ws.api.all(f"approvals/?run={promotion['watcher']}"))
    yield "audit", "/admin/"
    yield "audit-events", "/admin/runs/event/"
    yield "audit-story", f"/admin/runs/run/{release.id}/story/"
    yield "run-outcome", f"/runs/{release.id}/"
    yield "run-rollback", f"/runs/{promotion['watcher']}/"


def every_kind_of_card(ws, model):
    def named(name, *steps, **options):
        return ws.start(runbook=runbook(*steps, name=name), **options)

    ws.write("exports/march.csv", "order,total\n1,2379\n")
    ws.write("cleanup.py", "import shutil\nshutil.rmtree('exports')\n")
    named("Clean up", sh("python3 cleanup.py"), autonomy="full").card()
    named("Publish", sh("git push origin main")).card()
    named(
        "Release 1.4", step("write_file", path="VERSION", content="1.4\n"), sh("git tag v1.4")
    ).card("plan")
    named("Count the lines", sh("wc -l README.md"), budget={"tool_calls": 0}).card("budget")
    named("Lint", sh("exit 1")).rests("failed")
    named("Watch the deployment", step("wait", seconds=3600)).reaches("sleeping")
    model.otherwise = use("search", pattern="discount")
    ws.start(goal="Find where discounts are applied").card("stuck")
    agent = {
        "name": "researcher",
        "description": "Reads and reports",
        "tools": ["read_file", "search"],
    }
    ws.api.post(f"workspaces/{ws.id}/agents/", agent, 201)
    model.script(
        use("helix_delegate", jobs=[{"agent": "researcher", "goal": "Check the tax rules"}])
    )
    model.otherwise = use("helix_ask", question="Which country's tax rules apply?")
    parent = ws.start(goal="Add tax by country").reaches("sleeping")
    until(lambda: parent.cards)
    return parent


def main(target):
    with (
        tempfile.TemporaryDirectory() as name,
        Model().running() as model,
        sync_playwright() as playwright,
    ):
        folder = Path(name)
        server = Server(folder, **model_settings(model))
        try:
            page = playwright.chromium.launch(executable_path=chromium(), args=QUIET).new_page()
            sign_in_first(page, server.start())
            if not target:
                shoot_the_review(page, server, model, folder)
                return
            for scene, url in chain(empty_pages(server, folder), full_pages(server, model, folder)):
                stem = scene.strip("/").replace("/", "-")
                shoot(
                    page, server.url + url, target / f"{stem}.png", {"width": 1280, "height": 800}
                )
                page.emulate_media(color_scheme="dark")
                shoot(page, server.url + url, target / f"{stem}-phone.png", PHONE)
                page.emulate_media(color_scheme="light")
        finally:
            server.close()


def shoot_the_review(page, server, model, folder):
    """The README's picture."""
    ws = server.api.workspace(Path(shutil.copytree(ROOT / "example/project", folder / "shop")))
    commit_everything(ws)
    fix = "sed -i 's/return int(/return round(/' shop/total.py"
    note = "echo '- Totals are rounded to the nearest cent.' > CHANGELOG.md"
    *steps, _ = work(fix, note, check="python3 -m unittest")
    summary = "`total()` cut off fractions of a cent. It now rounds, and the changelog says so."
    model.script(*steps, finish(summary))
    review = ws.start(goal="Make the failing test pass", draft=True, autonomy="full").review()
    url = f"{server.url}/cards/{review['id']}/"
    shoot(page, url, ROOT / "docs/control-room.png", {"width": 1280, "height": 800})


def shoot(page, url, path, size):
    page.set_viewport_size(size)
    page.goto(url)
    if page.locator("#connection").count():  # the audit's pages have no frame
        page.locator("#connection[data-state=live]").wait_for()
    page.screenshot(path=path, full_page=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else None)
