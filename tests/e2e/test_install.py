"""Installing from a wheel and from git; and Helix behind the shipped nginx file."""

import json
import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
import zipfile
from contextlib import closing
from pathlib import Path

import httpx
import pytest
import yaml
from websockets.sync.client import connect

from tests.support import programs, server
from tests.support.api import Api, Run, step
from tests.support.paths import ROOT
from tests.support.server import Server, free_port
from tests.support.skipping import skip_or_fail

PIP = (sys.executable, "-m", "pip")


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_runs_the_example_in_folders_with_spaces_and_accents(
    wheel, tmp_path, monkeypatch, sandbox
):
    top = tmp_path / "mes données"
    output_of(sys.executable, "-m", "venv", "--without-pip", top / "env")
    python = top / "env/bin/python"
    output_of(*PIP, "--python", python, "install", "--no-index", "--no-deps", wheel)
    # The dependencies are lent. A path that is added like this brings no editable install along.
    (packages,) = top.glob("env/lib/*/site-packages")
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.chdir(top)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(server, "HELIX", str(top / "env/bin/helix"))
    assert output_of(python, "-c", "import runs; print(runs.__file__)").startswith(str(top))
    use_the_example(top)


def use_the_example(top):
    """As a new admin would: first in place, which is then undone, and then in a draft."""
    with closing(Server(top, HELIX_DATABASE_URL="", HELIX_REDIS_URL="")) as installed:
        workspace = add_the_example(installed.start())
        (saved,) = installed.api.all(f"workspaces/{workspace['id']}/runbooks/")
        body = {"workspace": workspace["id"], "runbook": saved["text"]}
        total = Path(workspace["path"], "shop/total.py")

        in_place = Run(installed.api, installed.api.post("runs/", body, 202))
        assert in_place.approve_all()
        assert "round(" in total.read_text()
        in_place.do("undo")

        in_a_draft = Run(installed.api, installed.api.post("runs/", body | {"draft": True}, 202))
        in_a_draft.review()
        assert "round(" not in total.read_text()
        in_a_draft.end_review("approve").completes()
        assert "round(" in total.read_text()
        installed.helix("backup", "ma sauvegarde é.tgz")


def add_the_example(installed):
    http, link = installed.http, installed.setup_link
    form = {"username": "ada", "password": "a long and odd phrase"}
    http.post(link, data={**form, "csrfmiddlewaretoken": http.get(link).cookies["csrftoken"]})
    csrf = {"csrfmiddlewaretoken": http.cookies["csrftoken"]}
    page = http.get(http.post("/workspaces/example/", data=csrf).headers["Location"]).text
    assert {http.get(url).status_code for url in re.findall(r'"(/static/[^"]+)"', page)} == {200}
    token = installed.helix("token", "create", "ada").stdout.strip()
    http.headers["Authorization"] = f"Bearer {token}"
    (workspace,) = installed.api.all("workspaces/")
    return workspace


def test_a_git_url_gives_the_same_files_as_the_wheel(wheel, tmp_path):
    output_of("git", "init", "-q", "--bare", repository := tmp_path / "helix.git")
    person = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    git = ["git", *person, "--git-dir", repository, "--work-tree", ROOT]
    output_of(*git, "add", "--all", cwd=ROOT)
    output_of(*git, "commit", "-qm", "The checkout as it is", cwd=ROOT)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    output_of(*PIP, "wheel", *offline, f"git+{repository.as_uri()}", cwd=tmp_path)

    def files_in(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    assert files_in(tmp_path / wheel.name) == files_in(wheel)


def test_help_loads_nothing_heavy():
    code = "import sys, helixsite.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"django", "pydantic", "httpx", "rich"}.isdisjoint(loaded)


def test_nginx_passes_pages_the_api_and_sockets_over_tls(tmp_path, folder):
    nginx = (
        shutil.which("nginx")
        or shutil.which("nginx", path="/usr/sbin")
        or skip_or_fail("nginx is not installed.")
    )
    port = free_port()
    helix = Server(tmp_path, HELIX_URL=f"https://localhost:{port}")
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    files = ["-keyout", tmp_path / "privkey.pem", "-out", tmp_path / "fullchain.pem"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files], check=True
    )
    site = (ROOT / "deploy/nginx.conf").read_text()
    for old, new in {
        ":8000": f":{helix.port}",
        " 443 ": f" 127.0.0.1:{port} ",
        "/etc/ssl/helix": str(tmp_path),
    }.items():
        site = site.replace(old, new)
    temporary = "".join(
        f"{kind}_temp_path {tmp_path};"
        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    main = f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}"
    (tmp_path / "nginx.conf").write_text(f"{main} http {{ access_log off; {temporary}\n{site}}}")
    trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
    try:
        helix.sign_in().start()
        with (
            programs.daemon(
                [nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"], programs.listening(port)
            ),
            httpx.Client(
                base_url=f"https://localhost:{port}",
                verify=trust,
                headers=helix.http.headers,
                trust_env=False,
                timeout=60,
            ) as http,
        ):
            assert "max-age" in http.get("/login/").headers["Strict-Transport-Security"]
            ws = Api(http).workspace(folder)
            assert ws.attach("app.log", b"line\n" * 4_000_000)["size"] == 20_000_000
            run = ws.run(step("list_files")).completes()
            headers = {
                "Authorization": http.headers["Authorization"],
                "Origin": str(http.base_url).rstrip("/"),
            }
            url = f"wss://localhost:{port}/ws/runs/{run.id}/"
            with connect(url, ssl=trust, additional_headers=headers, proxy=None) as stream:
                assert json.loads(stream.recv(10)) == run.events[0]
    finally:
        helix.close()


def test_another_service_of_the_compose_file_reaches_the_api_by_its_name(server):
    compose = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())
    server.env["HELIX_INTERNAL_HOSTS"] = compose["services"]["web"]["environment"][
        "HELIX_INTERNAL_HOSTS"
    ]
    server.env["HELIX_URL"] = "https://helix.example.com"
    server.sign_in().start()

    def status(host, path):
        return server.http.get(path, headers={"Host": host}).status_code

    assert status("web:8000", "/healthz") == 200
    assert status("web:8000", "/api/v1/workspaces/") == 200
    assert status("other:8000", "/healthz") == 400
    assert status("helix.example.com", "/api/v1/workspaces/") == 301
    page = server.http.get("/login/", headers={"Host": "web:8000"})
    assert page.headers["Location"] == "https://helix.example.com/login/"
