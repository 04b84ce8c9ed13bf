"""The runs of the pinned installation. Each function gives its runs by the names that tests use."""

from tests.support.api import Run, runbook, sh, step
from tests.support.model import Say, done, finish, plan, task, use

# Each of these was sent with its name as the Idempotency-Key.
STARTED_ONCE = {"runbook": runbook(step("list_files"))}
FIRED_ONCE = {"name": "once"}


def finished_runbooks(shop):
    undoable = shop.run(
        step("edit_file", path="README.md", old="Café", new="Shop"),
        sh("mkdir docs; mv old-name.txt docs/new-name.txt; ln -s docs manual; rm obsolete.txt"),
        sh("printf '\\0\\377' > docs/logo.bin; chmod +x docs/logo.bin", check="test -d docs"),
        autonomy="full",
    )
    undoable.approve_all()
    undone = shop.run(step("write_file", path="undone", content="x"), autonomy="full").completes()
    undone.do("undo")
    edited = shop.run(step("write_file", path="edited", content="draft\n"))
    edited.choose("edit", args={"path": "edited", "content": "final\n"}).completes()
    cancelled = shop.run(step("wait", seconds=3600)).reaches("sleeping")
    cancelled.do("cancel")
    body, key = {"workspace": shop.id, **STARTED_ONCE}, {"Idempotency-Key": "started once"}
    return {
        "undoable": undoable,
        "undone": undone,
        "edited": edited,
        "cancelled": cancelled.reaches("cancelled"),
        "failed": shop.run(sh("echo broken; exit 3", retries=1)).rests("failed"),
        "denied": shop.run(sh("git push"), autonomy="full").rests("failed"),
        "started once": Run(shop.api, shop.api.post("runs/", body, 202, headers=key)).completes(),
    }


def waiting_runbooks(shop, project, bob):
    def write(name):
        return step("write_file", path=name, content=f"{name}\n")

    # A second rehearsal would give other bytes, so a test can tell that the card's were applied.
    random = "od -An -N8 -tx8 /dev/urandom > lot; mkdir __pycache__; echo x > __pycache__/lot.pyc"
    commit = "echo second >> app.txt && git commit -q -a -m Second"
    scratch = [sh("echo tmp > /tmp/kept; echo home > ~/kept"), write("between")]
    runs = {
        "plan": shop.run(write("planned-1"), sh("echo planned-2 >> planned-2")),
        "change set": shop.run(sh(random), sh("cat lot")),
        "commit": project.run(sh(commit), sh("git log --format=%s")),
        "unrehearsed": shop.run(sh("sh deploy.sh", secrets=["DEPLOY_KEY"])),
        "half approved": shop.run(sh("echo v2 >> RELEASES")),
        "scratch": shop.run(*scratch, sh("cat /tmp/kept ~/kept")),
        "paused": shop.run(write("second-thoughts")),
        "budget": shop.run(sh("echo one"), sh("echo two"), budget={"tool_calls": 1}),
        "in doubt": shop.run(sh("sh migrate.sh", network=True, timeout=3), sh("cat migrated")),
    }
    runs["plan"].card("plan")
    for name in ("change set", "commit", "unrehearsed", "scratch"):
        runs[name].card()
    runs["half approved"].seen_by(bob).decide(runs["half approved"].card(), "approve")
    runs["paused"].choose("reject", comment="Not yet.").rests("paused")
    runs["budget"].card("budget")
    runs["in doubt"].approve().card("in_doubt")
    assert shop.read("migrated") == "began\n"
    return runs


def model_runs(shop, model):
    def start(goal, *replies, **options):
        assert not model.replies
        model.script(*replies)
        return shop.start(goal=goal, **options)

    def delegate(goal):
        return use("helix_delegate", jobs=[{"agent": "reader", "goal": goal}])

    def child_of(run):
        return Run(shop.api, shop.api.all(f"runs/?parent={run.id}")[0])

    runs, read = {}, use("read_file", path="total.py")
    child = [read, finish("It truncates.")]
    keep = [plan("note"), [use("remember", text="The total is truncated."), done("note")]]
    replies = [delegate("Read total.py."), *child, *keep, finish("The total is truncated.")]
    runs["parent"] = start("Review the total.", *replies, autonomy="full").completes()
    runs["child"] = child_of(runs["parent"])

    repair = plan(task("repair", check="grep -q round total.py"))
    edit = Say("It should round.", [use("edit_file", path="total.py", old="int", new="round")])
    runs["model call"] = start("Repair the total.", read, repair, edit)
    runs["model call"].card()
    runs["model call"].say("Keep the name of the function.")
    runs["question"] = start("Price it.", read, use("helix_ask", question="In which currency?"))
    runs["question"].card("question")
    model.otherwise = use("list_files", path="stamps")
    runs["stuck"] = start("Find the stamp.")
    runs["stuck"].card("stuck")
    model.otherwise = None

    ask = use("helix_ask", question="Which file?")
    runs["sleeping parent"] = start("Have it read.", delegate("Read a file."), ask)
    runs["waiting child"] = child_of(runs["sleeping parent"].reaches("sleeping"))
    runs["waiting child"].card("question")
    return runs


def plugin_runs(shop):
    def fire(name, payload, **headers):
        return Run(shop.api, shop.api.post(f"triggers/{name}/", payload, 202, headers=headers))

    runs = {
        "service": fire("disk.full", {"name": "logs"}).approve().completes(),
        "fired once": fire("note", FIRED_ONCE, **{"Idempotency-Key": "fired once"}).completes(),
        "capability": fire("disk.full", {"name": "mail"}),
        "planner": shop.start(goal="Greet someone.", planner="greeter"),
    }
    runs["capability"].card()
    runs["planner"].card("question")
    return runs


def gate_threads(shop):
    def ask(thread, command):
        call = {"workspace": shop.id, "thread": thread, "call_id": "1"}
        answer = shop.api.post("gate/", {**call, "tool": "shell", "args": {"command": command}})
        return call, Run(shop.api, shop.api.get(f"runs/{answer['run']}/"))

    # A thread completes only after an hour of silence, so this one is cancelled.
    call, ended = ask("ended", "ls")
    shop.api.post("gate/result/", {**call, "ok": True, "output": "total.py"}, 204)
    ended.do("cancel")
    _, waiting = ask("waiting", "rm -r stamps")
    waiting.card()
    return {"gate thread": ended.reaches("cancelled"), "gate call": waiting}


def promotions(shop):
    def promote(name, check):
        outcome = {"check": check, "after_seconds": 0, "rollback": f"echo back >> {name}"}
        terms = {"evidence": ["test"], "authority": {"role": "owner"}, "outcome": outcome}
        deploy = sh(f"echo live >> {name}") | {"promotion": terms}
        run = shop.run(sh("test -f total.py", id="test"), deploy).approve().completes()
        (promotion,) = shop.api.all(f"runs/{run.id}/promotions/")
        return run, Run(shop.api, shop.api.get(f"runs/{promotion['watcher']}/"))

    held, watcher = promote("staging", "grep -q live staging")
    watcher.completes()
    failed, rollback = promote("production", "grep -q healthy production")
    rollback.card()
    return {"held": held, "watcher": watcher, "not held": failed, "rollback": rollback}
