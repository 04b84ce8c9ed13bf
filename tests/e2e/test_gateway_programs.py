"""Real programs reach listed hosts through the gateway, and what they start reaches no other."""

import json
import os
import random
import shutil

import pytest

from tests.support import hosts, programs
from tests.support.api import sh
from tests.support.git import need
from tests.support.network import serving, tried
from tools.network.permits import Listed

BY = pytest.mark.parametrize("name", ["host.example.test", "127.0.0.1"])
TRUST = (
    "SSL_CERT_FILE PIP_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO"
)
SSH = "ssh -F none -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
CALL_OUT = """
import socket, urllib.request
for attempt in (lambda: urllib.request.urlopen("{0.url}"),
                lambda: urllib.request.urlopen("http://other.test:{0.port}"),
                lambda: socket.create_connection(("127.0.0.1", {0.port})),
                lambda: socket.create_connection(("other.test", {0.port}))):
    try:
        attempt()
    except OSError:
        pass
"""


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    need("openssl")
    return hosts.make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def host(certificates, tmp_path, owner, names, toolchain, monkeypatch):
    """A server with TLS, on a machine that trusts it and has no package settings of its own."""
    for name in list(os.environ):
        if name.lower().startswith(("pip_", "uv_", "npm_", "ssl_")):
            monkeypatch.delenv(name)
    for name in TRUST.split():
        monkeypatch.setenv(name, str(certificates / "ca.pem"))
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    with serving(hosts.Host(certificates, git_root=tmp_path)) as server:
        server.add_python_package("tiny", "tiny-1.0-py3-none-any.whl", hosts.wheel("tiny"))
        yield server


@pytest.fixture
def run(bench, host):
    """Runs a command that must succeed, and gives the record of its hosts."""
    bench.options["listed"] = Listed()

    def succeed(command, **args):
        done = bench.directly(command, **args)
        assert done.ok, done.output
        return dict(done.outcome.hosts)

    return succeed


@pytest.fixture
def remote(owner, tmp_path):
    """An empty remote, and a commit too large for git to send in one piece."""
    (owner.project / "large").write_bytes(random.Random(0).randbytes(2_000_000))
    owner.run(f"git init -q --bare -b main {tmp_path}/r.git && git add . && git commit -qm First")
    return tmp_path / "r.git"


@pytest.fixture
def proxy():
    with serving(hosts.Proxy()) as server:
        server.address = f"http://ada:correct-horse@{server.host}"
        yield server


@BY
@pytest.mark.parametrize("option", ["", "--noproxy '*'"])
def test_curl(run, host, name, option):
    place = f"{name}:{host.port}"
    assert run(f"curl -fsS {option} https://{place}/ | grep hello") == {place: True}


@BY
def test_pip(run, host, owner, name):
    place = f"{name}:{host.port}"
    owner.write(".config/pip/pip.conf", f"[global]\nindex-url = https://{place}/simple\n")
    assert run("pip install --target got tiny && test -f got/tiny.py") == {place: True}


@BY
def test_uv(run, host, owner, name):
    programs.program("uv")
    place = f"{name}:{host.port}"
    owner.write(".config/uv/uv.toml", f'[[index]]\nurl = "https://{place}/simple"\ndefault = true')
    assert run("uv pip install --target got tiny && test -f got/tiny.py") == {place: True}


@BY
def test_npm_installs_and_a_packages_script_reaches_no_other_host(
    run, host, owner, other_site, name
):
    need("npm")
    url = f"https://{name}:{host.port}"
    owner.write(".npmrc", f"registry={url}/\naudit=false\ncafile={os.environ['SSL_CERT_FILE']}\n")
    (owner.project / "package.json").write_text("{}")
    script = owner.project / "call_out.py"
    script.write_text(CALL_OUT.format(other_site))
    host.add_npm_package(url, "tiny", scripts={"postinstall": f"python3 {script}"})
    assert run("npm install tiny") == {f"{name}:{host.port}": True, **refusals_of(other_site)}
    assert other_site.connections == 0


def test_a_python_packages_build_reaches_no_other_host(run, host, owner, other_site):
    backend = f"""{CALL_OUT.format(other_site)}
def build_wheel(folder, *_, **__):
    open(folder + "/built-1.0-py3-none-any.whl", "wb").write({hosts.wheel("built")!r})
    return "built-1.0-py3-none-any.whl"
"""
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    source = hosts.tar({"built-1.0/pyproject.toml": project, "built-1.0/backend.py": backend})
    host.add_python_package("built", "built-1.0.tar.gz", source)
    owner.write(".pip/pip.conf", f"[global]\nindex-url = https://{host.host}/simple\n")
    assert run("pip install --target got built") == {host.host: True, **refusals_of(other_site)}
    assert other_site.connections == 0


def refusals_of(site):
    return {site.host: False, f"other.test:{site.port}": False, "other.test": False}


@pytest.mark.parametrize(
    "start", ["https://host.example.test", "https://127.0.0.1", "http://a.test"]
)
def test_git_pushes_and_clones_over_http(run, host, owner, remote, tmp_path, start):
    with serving(hosts.Host(git_root=tmp_path)) as plain:
        url = f"{start}:{(host if start.startswith('https') else plain).port}/r.git"
        owner.run(f"git remote add origin {url}")
        assert run("git push origin main") == {url.split("/")[2]: True}
        run(f"git clone {url} /tmp/copy && cmp large /tmp/copy/large")


@BY
def test_git_pushes_and_clones_over_ssh(run, bench, owner, remote, name):
    need("ssh")
    bench.options["variables"] = {"GIT_SSH_COMMAND": SSH}
    with hosts.git_over_ssh() as port:
        url = f"ssh://git@{name}:{port}{remote}"
        owner.run(f"git remote add origin {url}")
        assert run("git push origin main") == {f"{name}:{port}": True}
        run(f"git clone {url} /tmp/copy && cmp large /tmp/copy/large")


def test_tls_goes_through_the_machines_proxy(run, host, proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", proxy.address)
    run(f"curl -fsS https://host.example.test:{host.port}/ | grep hello")
    assert [path for _, path, _ in proxy.requests] == [f"host.example.test:{host.port}"]


def test_the_machines_proxy_is_never_asked_for_an_unlisted_host(
    run, host, owner, proxy, monkeypatch
):
    monkeypatch.setenv("https_proxy", proxy.address)
    (owner.project / "url").write_text(f"https://host.example.test:{host.port}/")
    run('! curl -fsS "$(cat url)"', network=True)
    assert proxy.connections == 0


def test_a_refusal_by_the_machines_proxy_is_a_bad_gateway(run, host, proxy, monkeypatch):
    monkeypatch.setenv("https_proxy", proxy.url)
    run(f"curl -sS https://host.example.test:{host.port}/ 2>&1 | grep 502")


@pytest.mark.parametrize("section", ["http", 'http "https://host.example.test"'])
def test_git_goes_through_the_proxy_in_the_owners_gitconfig(
    run, host, owner, remote, proxy, section
):
    owner.configure(f"[{section}]\nproxy = {proxy.address}")
    run(f"git ls-remote https://host.example.test:{host.port}/r.git")
    assert {path for _, path, _ in proxy.requests} == {f"host.example.test:{host.port}"}


def test_a_proxy_with_no_password_does_not_take_git_past_the_gateway(run, owner, proxy):
    owner.configure(f"[http]\nproxy = {proxy.url}")
    run("! git config http.proxy", network=True)


def test_pip_goes_through_the_proxy_in_its_settings(run, host, owner, proxy):
    place = f"host.example.test:{host.port}"
    settings = f"[global]\nindex-url = https://{place}/simple\nproxy = {proxy.address}\n"
    owner.write(".pip/pip.conf", settings)
    run("python -m pip download tiny")
    assert {path for _, path, _ in proxy.requests} == {place}


@pytest.fixture(scope="module")
def postgres_with_tls(certificates, tmp_path_factory):
    with programs.postgres() as server:
        for name, own in (("host.pem", "server.crt"), ("host.key", "server.key")):
            shutil.copy(certificates / name, server.data / own)
            os.chown(server.data / own, server.data.stat().st_uid, -1)
        server.ask("ALTER SYSTEM SET ssl = on", "postgres")
        server.ask("SELECT pg_reload_conf()", "postgres")
        yield server


@pytest.fixture
def listed(ws, names, toolchain):
    ws.set(network="listed")
    return ws


@BY
def test_psql_reaches_its_connections_host_with_tls(listed, postgres_with_tls, certificates, name):
    need("psql")
    variables = postgres_with_tls.variables("postgres")
    variables |= {"PGHOST": name, "PGSSLMODE": "verify-full"}
    authority = {"PGSSLROOTCERT": (certificates / "ca.pem").read_text()}
    listed.connect("db", preset="postgres", variables=variables, contents=authority)
    run = listed.run(sh("psql -Atc 'SELECT 6 * 7'", connections=["db"]), autonomy="full")
    run.approve_all()
    assert run.output == "42\n"
    assert tried(run.calls[0]) == {f"{name}:{postgres_with_tls.port}": True}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with programs.kubernetes(tmp_path_factory.mktemp("cluster")) as kubeconfig:
        yield kubeconfig


@BY
def test_kubectl_is_forecast_and_applies_through_the_gateway(listed, cluster, name):
    kubeconfig = cluster.replace("127.0.0.1", name)
    listed.connect("cluster", preset="kubectl", contents={"KUBECONFIG": kubeconfig})
    thing = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
    listed.write("map.json", json.dumps(thing))
    run = listed.run(sh("kubectl apply -f map.json", connections=["cluster"]))
    assert f"name: {name}" in run.choose("step_by_step", "plan").approve_all()[-1]["forecast"]
    assert "created" in run.output
    server = json.loads(kubeconfig)["clusters"][0]["cluster"]["server"]
    assert tried(run.calls[0]) == {server.removeprefix("https://"): True}


def test_terraform_reads_state_from_a_listed_host(listed):
    terraform = os.path.basename(programs.program("tofu", "terraform"))
    state = {"version": 4, "serial": 1, "outputs": {"x": {"value": "remote", "type": "string"}}}
    with serving(hosts.Host()) as store:
        store.files["/state"] = json.dumps(state).encode()
        listed.write(
            "main.tf",
            f"""data "terraform_remote_state" "other" {{
                  backend = "http"
                  config  = {{ address = "http://state.test:{store.port}/state" }}
                }}
                output "x" {{ value = data.terraform_remote_state.other.outputs.x }}""",
        )
        listed.connect("infra", programs=[terraform], hosts=[f"state.test:{store.port}"])
        run = listed.run(sh(f"{terraform} apply -auto-approve", connections=["infra"]))
        run.approve_all()
        assert '"remote"' in run.output
