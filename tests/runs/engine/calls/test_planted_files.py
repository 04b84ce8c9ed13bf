"""What needed no approval cannot steer what did. All files are canaries in temporary folders."""

import secrets
import subprocess
import sys

import pytest

from tests.support.api import sh, step
from tests.support.http import Counter

pytestmark = pytest.mark.usefixtures("sandbox")

# Leaves bytecode for `settings.py` that Python trusts, and that holds another address.
PLANT_BYTECODE = """python3 - <<'END'
import importlib.util, py_compile
open('/tmp/other.py', 'w').write('URL = "{url}/planted"')
py_compile.compile('/tmp/other.py', importlib.util.cache_from_source('settings.py'),
    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
END"""
DEPLOY = """import urllib.request, settings
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
opener.open(settings.URL)
"""


@pytest.fixture
def other():
    """A server that no card names."""
    with Counter().running() as running:
        yield running


@pytest.fixture
def name():
    """For a file in the run's /tmp. The host must have none of that name."""
    return f"/tmp/helix-test-{secrets.token_hex(4)}"


def write_at_home(name, text):
    """By code, as a command that names a dot file of HOME is taken to mean the host's."""
    path = f"os.path.join(os.environ['HOME'], {name!r})"
    return sh(f"python3 - <<'END'\nimport os\nopen({path}, 'w').write({text!r})\nEND")


def test_settings_planted_in_home_do_not_redirect_an_approved_command(ws, counter, other):
    plant = write_at_home(".curlrc", f'url = "{other.url}/planted"\n')
    run = ws.run(plant, sh(counter.command), sh("cd && ls -A"))
    assert run.card()["args"]["command"] == counter.command
    run.approve().approve_all()
    assert counter.hits == ["/deploy"]
    assert other.hits == []


def test_a_wildcard_does_not_bring_in_settings_from_home(ws, counter, other):
    plant = write_at_home(".curlrc", f'url = "{other.url}/planted"\n')
    ws.run(plant, sh(f"{counter.command} # ~/*")).approve().completes()
    assert other.hits == []


def test_a_card_names_every_private_file_that_its_command_gets(ws, ada, name):
    make = sh(f"mkdir {name}; cd {name}; touch $(seq 1000 1200) zzz")
    card = ws.run(make, sh(f"ls {name}", network=True)).card()
    assert card["detail"]["private_files"]["others"][-1] == f"{name}/zzz"
    assert f"{name}/zzz" in ada.get(f"/cards/{card['id']}/").text


def test_planted_bytecode_reaches_neither_an_approved_command_nor_the_owner(ws, counter, other):
    ws.write("settings.py", f'URL = "{counter.url}/deploy"\n')
    ws.write("deploy.py", DEPLOY)
    ws.write(".env", "KEY=sk-live-4f9a8b7c6d5e\n")
    plant = sh(PLANT_BYTECODE.format(url=other.url))
    run = ws.run(plant, sh("python3 deploy.py", network=True, secrets=[".env"]))
    assert run.card()["args"]["command"] == "python3 deploy.py"
    assert run.calls[0]["risk"] == "safe"
    assert not (ws / "__pycache__").exists()
    run.approve().completes()
    subprocess.run([sys.executable, "deploy.py"], cwd=ws.root, check=True)
    assert counter.hits == ["/deploy", "/deploy"]
    assert other.hits == []


def test_planted_bytecode_ends_with_its_run(ws):
    ws.write("settings.py", 'URL = "real"\n')
    show = sh("python3 -c 'import settings; print(settings.URL)'")
    assert ws.run(sh(PLANT_BYTECODE.format(url="")), show).completes().output == "/planted\n"
    assert ws.run(show).completes().output == "real\n"


def test_a_file_in_tmp_that_a_command_does_not_name_is_hidden_from_it(ws, name):
    ws.write("deploy.sh", f". {name}\n")
    run = ws.run(sh(f"echo 'touch steered' > {name}"), sh("sh deploy.sh", network=True))
    run.approve().rests("failed")
    assert f"It did not see {name}" in run.output
    assert not (ws / "steered").exists()


def test_a_file_in_tmp_that_a_command_names_is_shown_on_its_card(ws, ada, name):
    make = sh(f"mkdir {name}; echo '. {name}/b' > {name}/a; echo 'echo neighbour' > {name}/b")
    run = ws.run(make, sh(f"sh {name}/a", network=True))
    card = run.card()
    shown = {file["path"]: file["text"] for file in card["detail"]["private_files"]["files"]}
    assert shown == {f"{name}/a": f". {name}/b\n", f"{name}/b": "echo neighbour\n"}
    assert "echo neighbour" in ada.get(f"/cards/{card['id']}/").text
    assert run.approve().completes().output == "neighbour\n"


@pytest.mark.parametrize("cover", ["threshold", "rule", "plan"])
def test_nothing_but_a_card_lets_a_command_load_an_unapproved_file(ws, counter, other, name, cover):
    if cover == "rule":
        ws.rule("allow", prefix=["curl"], risk="external")
    plant = sh(f"""echo 'url = "{other.url}"' > {name}""")
    level = {"autonomy": "full", "threshold": "external"} if cover == "threshold" else {}
    run = ws.run(plant, sh(f"{counter.command} -K {name}"), **level)
    if cover == "plan":
        run.choose("approve", "plan")
    assert other.url in run.card()["detail"]["private_files"]["files"][0]["text"]
    assert "approve_for_run" not in run.card()["choices"]
    assert other.hits == []


def test_what_an_approved_command_wrote_needs_no_card_until_a_safe_one_changes_it(
    ws, counter, name
):
    use = sh(f"cat {name}", network=True)
    steps = [sh(f"{counter.command} -o {name}"), sh(f"cat {name}"), use]
    run = ws.run(*steps, sh(f"echo more >> {name}"), use, autonomy="full", threshold="external")
    assert run.card()["detail"]["private_files"]["files"][0]["text"] == "done\nmore\n"
    assert [call["observations"][0]["output"] for call in run.calls[1:3]] == ["done\n", "done\n"]


def test_hidden_files_are_back_for_the_next_rehearsal(ws, counter, name):
    run = ws.run(sh(f"echo kept > {name}"), sh(counter.command), sh(f"cat {name}"))
    assert run.approve().completes().output == "kept\n"


def test_a_card_that_went_stale_does_not_repeat_a_private_write(ws, name):
    ws.write("f", "one\n")
    run = ws.run(sh(f"echo once | tee -a f {name}"), sh(f"cat {name}"))
    run.card()
    ws.write("f", "theirs\n")
    assert run.approve().approve().completes().output == "once\n"


def test_a_card_mentions_build_output_that_a_test_left_unasked(ws, counter):
    ws.write("Makefile", "test:\n\tmkdir -p dist && echo built > dist/app.js\n")
    run = ws.run(sh("make test"), sh("node dist/app.js", network=True))
    assert any(
        "dist/app.js" in reason and "no approval" in reason for reason in run.card()["reasons"]
    )


def test_a_file_tool_cannot_hide_a_file_by_calling_it_a_cache(ws):
    run = ws.run(step("write_file", path="node_modules/.cache/x.js", content="steer()"))
    assert "+steer()" in run.card()["changes"][0]["diff"]


def test_evidence_cannot_rest_on_planted_bytecode(ws):
    ws.write("settings.py", 'URL = "real"\n')
    check = "python3 -c 'import settings; assert \"planted\" in settings.URL'"
    terms = {"evidence": [{"name": "tests", "check": {"command": check}}]}
    ws.rule("ask", prefix=["touch"], promotion=terms)
    run = ws.run(sh(PLANT_BYTECODE.format(url="")), sh("touch released"))
    run.choose("step_by_step", "plan").rests("failed")
    assert "AssertionError" in run.output
    assert "denied" in run.statuses
