"""The hosts that a command's card shows. No command here is run."""

import pytest

from tools.builtin.shell import destinations
from tools.network.permits import Listed
from tools.registry import find_tool
from tools.secrets.connections import Connection

SOURCES = "packages.test"


@pytest.fixture
def reach(bench, owner):
    bench.options["listed"] = Listed((SOURCES,))

    def of(command):
        args = {"command": command, "network": True}
        return set(find_tool("shell").assess(bench.context(), args).reach)

    return of


@pytest.mark.parametrize(
    ("command", "hosts"),
    [
        ("curl https://A.test/x?y=1", {"a.test"}),
        ("curl https://ada:horse@a.test:8443/x", {"a.test:8443"}),
        ("curl a.test/x", {"a.test"}),
        ("curl 'http://[::1]:8080/'", {"[::1]:8080"}),
        ("curl -o out.json -m 1.5 https://a.test", {"a.test"}),
        ("curl -d @body.json -H 'Accept: a.b' https://a.test | jq .a.b > c.txt", {"a.test"}),
        ("wget -O setup.sh https://a.test && sh setup.sh", {"a.test"}),
        ("ssh ada@a.test uptime", {"a.test"}),
        ("ssh -i key.pem a.test ./restart.sh", {"a.test"}),
        ("scp notes.md ada@a.test:/srv/notes.md", {"a.test"}),
        ("rsync -a dist/ a.test:/srv", {"a.test"}),
        ("psql -h db -c 'select a.b from a'", {"db"}),
        ("psql postgres://ada@db.test:5433/shop", {"db.test:5433"}),
        ("redis-cli -h cache.test ping", {"cache.test"}),
        ("python deploy.py --config prod.yaml", set()),
        ("git clone git@a.test:ada/repo.git", {"a.test"}),
        ("git clone a.test:ada/repo.git my.repo", {"a.test"}),
        ("npm install lodash.get socket.io@4.1.2 react@npm:preact", {SOURCES}),
        ("pip install zope.interface==6.0 -r requirements.txt", {SOURCES}),
        ("pip install -i https://a.test/simple x", {"a.test", SOURCES}),
        ("pip install git+ssh://git@a.test/x.git", {"a.test", SOURCES}),
        ("npm install git@a.test:ada/x.git", {"a.test", SOURCES}),
        ("go get example.test/module@v1.2.3", {SOURCES}),
    ],
)
def test_hosts_in_the_text_are_told_from_files_and_packages(reach, command, hosts):
    assert reach(command) == hosts


@pytest.mark.parametrize(
    "command",
    [
        *("pip install x", "python -m pip install x", ".venv/bin/pip install x", "uv sync"),
        *("npm ci", "yarn", "pnpm add -D x", "npx vite", "cargo build", "go mod download"),
        *("cd web && npm install", "make install", "./mvnw package", "bundle install"),
        *("npm install token", "pip install upload", "CI=1 timeout 60 npm i"),
    ],
)
def test_an_install_reaches_the_package_sources(reach, command):
    assert SOURCES in reach(command)


@pytest.mark.parametrize(
    "command",
    [
        *("npm publish", "npm --silent publish", "yarn npm publish", "yarn workspace a publish"),
        *("uv publish", "cargo yank", "gem push x", "mvn clean install deploy", "npm login"),
        *("make install deploy", "make", "twine upload x", "python x.py", "npm $VERB"),
    ],
)
def test_no_other_command_does(reach, command):
    assert SOURCES not in reach(command)


@pytest.mark.parametrize(
    ("command", "hosts"),
    [
        ("git fetch", {"origin.test"}),
        ("git push", {"push.test:2222"}),
        ("git push origin v1.2:v1.2", {"push.test:2222"}),
        ("git push --all origin", {"push.test:2222"}),
        ("git push -o ci=https://a.test", {"push.test:2222", "a.test"}),
        ("git pull fork main", {"fork.test"}),
        ("git fetch --all", {"origin.test", "fork.test"}),
        ("git remote update", {"origin.test", "fork.test"}),
        ("git fetch origin update", {"origin.test"}),
        ("git fetch https://a.test/x", {"a.test"}),
        ("git clone https://slow.test/x", {"slow.test", "mirror.test"}),
        ("git clone corp:x", {"corp.test"}),
        ("git status", set()),
    ],
)
def test_git_reaches_the_remote_that_it_uses(reach, owner, command, hosts):
    owner.configure('[url "https://mirror.test/"]\ninsteadOf = https://slow.test/')
    owner.configure('[url "https://corp.test/"]\ninsteadOf = corp:')
    with (owner.project / ".git/config").open("a") as config:
        config.write('[remote "origin"]\nurl = https://origin.test/x\n')
        config.write("pushurl = ssh://git@push.test:2222/x\n")
        config.write('[remote "fork"]\nurl = git@fork.test:ada/x.git\n')
    assert reach(command) == hosts


@pytest.mark.parametrize(
    ("fields", "hosts"),
    [
        ({"hosts": ["*.a.test"]}, ["*.a.test"]),
        ({"variables": {"PGHOST": "DB.test", "PGPORT": "5433"}}, ["db.test:5433"]),
        ({"variables": {"PGHOST": "/run/postgresql"}}, []),
        ({"variables": {"REDIS_HOST": "cache", "REDIS_PORT": "6380"}}, ["cache:6380"]),
        ({"variables": {"DATABASE_URL": "postgres://ada:horse@db.test/x"}}, ["db.test"]),
        ({"variables": {"https_proxy": "http://proxy.test"}}, []),
        ({"contents": {"KUBECONFIG": "# https://a.test\n server: https://k.test"}}, ["k.test"]),
    ],
)
def test_a_connection_leads_where_its_settings_say(fields, hosts):
    assert destinations.of_connection(Connection(name="c", programs=["x"], **fields)) == hosts
