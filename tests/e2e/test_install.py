"""The wheel, away from the checkout; and Helix behind the shipped nginx file."""

import json
import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
from pathlib import Path

import httpx
import yaml
from websockets.sync.client import connect

from tests.support import programs, server
from tests.support.api import Api, Run, step
from tests.support.paths import ROOT
from tests.support.server import Server, free_port
from tests.support.skipping import skip_or_fail


def test_the_wheel_runs_the_example_in_folders_with_spaces_and_accents(
    tmp_path, monkeypatch, sandbox
):
    def run(*command, **options):
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout

    top = tmp_path / "mes données"
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", top, cwd=ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", top / "env")
    python, pip = top / "env/bin/python", [sys.executable, "-m", "pip", "--python"]
    run(*pip, python, "install", "--no-index", "--no-deps", *top.glob("*.whl"))
    # The dependencies are lent. A path that is added like this brings no editable install along.
    (packages,) = top.glob("env/lib/*/site-packages")
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.chdir(top)
    monkeypatch.setattr(server, "HELIX", str(top / "env/bin/helix"))
    assert run(python, "-c", "import runs; print(runs.__file__)").startswith(str(top))

    installed = Server(top, HELIX_DATABASE_URL="", HELIX_REDIS_URL="")
    try:
        http, link = installed.start().http, installed.setup_link
        form = {"username": "ada", "password": "a long and odd phrase"}
        http.post(link, data={**form, "csrfmiddlewaretoken": http.get(link).cookies["csrftoken"]})
        made = http.post(
            "/workspaces/example/", data={"csrfmiddlewaretoken": http.cookies["csrftoken"]}
        )
        page = http.get(made.headers["Location"]).text
        assert {http.get(url).status_code for url in re.findall(r'"(/static/[^"]+)"', page)} == {
            200
        }
        http.headers["Authorization"] = (
            f"Bearer {installed.helix('token', 'create', 'ada').stdout.strip()}"
        )
        (workspace,) = installed.api.all("workspaces/")
        (saved,) = installed.api.all(f"workspaces/{workspace['id']}/runbooks/")
        started = installed.api.post(
            "runs/", {"workspace": workspace["id"], "runbook": saved["text"]}, 202
        )
        example = Run(installed.api, started)
        assert example.approve_all()
        assert "round(" in Path(workspace["path"], "shop/total.py").read_text()
        example.do("undo")
        installed.helix("backup", "ma sauvegarde é.tgz")
    finally:
        installed.close()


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
