"""A commit of an owner who signs is signed through a connection, or is said not to be."""

import subprocess
import tempfile

import pytest

from tests.support.api import sh
from tests.support.git import need
from tools.changes.model import ChangeSet
from tools.secrets.connections import Connection, Keyring

COMMIT = "git commit -q --allow-empty -m one"


@pytest.fixture
def key(owner):
    """The owner signs commits and tags with this SSH key."""
    need("ssh-keygen")
    owner.run("mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519")
    owner.run('echo "ada@example.com $(cat ~/.ssh/id_ed25519.pub)" > ~/signers')
    owner.configure(
        '[gpg]\nformat = ssh\n[gpg "ssh"]\nallowedSignersFile = ~/signers\n'
        "[user]\nsigningKey = ~/.ssh/id_ed25519.pub\n[commit]\ngpgSign\n[tag]\ngpgSign"
    )
    return owner.home / ".ssh/id_ed25519"


@pytest.fixture
def agent(owner, key):
    """The socket of an SSH agent that holds the key. A socket's path has to be short."""
    with tempfile.TemporaryDirectory() as folder:
        socket = f"{folder}/agent"
        with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            owner.run(f"SSH_AUTH_SOCK={socket} ssh-add -q {key}")
            yield socket
            process.terminate()


def through(bench, command, **fields):
    connection = Connection(name="sign", programs=["git"], **fields)
    bench.options = {"keyring": Keyring({"sign": connection})}
    tried = bench.directly(command, connections=["sign"])
    assert tried.ok, tried.output
    return tried


def head(owner):
    return f"commit {owner.run('git rev-parse HEAD')[:7]}"


def test_a_rehearsed_commit_is_said_not_to_be_signed(owner, key, either):
    tried = either.rehearse(COMMIT).apply()
    assert tried.preview.notes[0].startswith(f"Not signed: {head(owner)}.")


def test_a_commit_that_is_not_rehearsed_is_said_not_to_be_signed(owner, key, bench):
    tried = bench.directly(COMMIT, network=True)
    assert tried.preview.notes[0].startswith(f"Not signed: {head(owner)}.")


@pytest.mark.parametrize(
    ("setup", "signs"),
    [
        ("true", False),
        ("git config commit.gpgSign true", True),
        ("git config --global commit.gpgSign true", True),
        ("git config --global commit.gpgSign true && git config commit.gpgSign false", False),
        ("git config --global includeIf.gitdir:$PWD/.path ~/signs", True),
        ("git config --global includeIf.gitdir/i:PROJECT/.path ~/signs", True),
        ("git config --global includeIf.gitdir:~/other/.path ~/signs", False),
        ("git config --global 'includeIf.onbranch:[.path' ~/signs", False),
        ("git config --global includeIf.onbranch:main.path ~/signs", True),
        ("git config --global includeIf.onbranch:release/.path ~/signs", False),
        (
            "git remote add origin https://git.example/shop/app && git config --global "
            "'includeIf.hasconfig:remote.*.url:https://git.example/**.path' ~/signs",
            True,
        ),
    ],
)
def test_it_is_said_exactly_where_the_owner_signs(owner, bench, setup, signs):
    owner.write("signs", "[commit]\ngpgSign = true")
    owner.run(setup)
    assert (owner.run("git config --default false commit.gpgSign") == "true\n") == signs
    assert bool(bench.rehearse(COMMIT).apply().changes.unsigned) == signs


def test_what_a_script_commits_and_tags_is_noticed(owner, key, bench):
    owner.run(f"{COMMIT} && git switch -qc side && {COMMIT} && git switch -q main")
    bench.write("release.sh", "git merge -q --no-ff side && git tag -m One v1 && git tag latest")
    tried = bench.rehearse("sh release.sh").apply()
    assert tried.changes.unsigned == (head(owner), "tag latest", "tag v1")


@pytest.mark.parametrize(
    "command",
    [
        "echo a > a && git add a && git stash -q",
        "git branch side",
        "git pull -q --ff-only --tags other main",
        "git clone -q other copy",
    ],
)
def test_stashes_and_other_peoples_commits_are_not_mentioned(owner, key, bench, command):
    owner.run(f"{COMMIT} && git clone -q . other && cd other")
    owner.run(f"cd other && {COMMIT} --no-gpg-sign && git tag --no-sign -m One v1")
    tried = bench.directly(command)
    assert tried.ok, tried.output
    assert tried.changes.unsigned == ()


def test_a_commit_that_is_pushed_and_fetched_back_is_still_mentioned(owner, key, bench):
    owner.run("git init -q --bare remote.git && git remote add origin remote.git")
    tried = bench.directly(f"{COMMIT} && git push -q origin main && git fetch -q")
    assert tried.changes.unsigned == (head(owner),)


@pytest.mark.parametrize("way", ["rehearse", "directly"])
def test_what_is_packed_by_the_same_command_is_mentioned_without_older_work(owner, key, bench, way):
    earlier = "export GIT_COMMITTER_DATE='2020-01-01 12:00';"
    owner.run(f"{earlier} {COMMIT} --no-gpg-sign && git tag --no-sign -m Old v0 && git gc -q")
    owner.run(f"{COMMIT} --no-gpg-sign")
    tried = getattr(bench, way)(f"{COMMIT} && git tag -m One v1 && git gc -q")
    if way == "rehearse":
        tried.apply()
    assert tried.changes.unsigned == (head(owner), "tag v1")


@pytest.mark.parametrize("command", [f"{COMMIT} -S", "git -c gpg.format=openpgp tag -s -m 1 v1"])
def test_a_signature_that_fails_points_to_a_connection_and_not_to_the_network(
    owner, key, bench, command
):
    owner.run(COMMIT)
    output = bench.rehearse(command).output
    assert "define a signing connection" in output
    assert "network" not in output


def test_a_signature_that_fails_names_the_connection_that_lends_the_key(owner, key, bench):
    connections = {
        "push": Connection(name="push", programs=["git"]),
        "sign": Connection(name="sign", programs=["git"], files=[str(key)]),
    }
    bench.options = {"keyring": Keyring(connections)}
    assert 'add connections: ["sign"]' in bench.rehearse(f"{COMMIT} -S").output


def test_a_connection_that_lends_the_key_signs(owner, key, bench):
    tried = through(bench, f"{COMMIT} && git tag -m One v1", files=[str(key)])
    owner.run("git verify-commit HEAD && git verify-tag v1")
    assert tried.changes.unsigned == ()


def test_a_connection_that_lends_the_agent_signs(owner, agent, bench):
    through(bench, COMMIT, sockets=[agent], variables={"SSH_AUTH_SOCK": agent})
    owner.run("git verify-commit HEAD")


def test_a_connection_that_lends_gnupgs_folder_signs(owner, bench):
    need("gpg")
    with tempfile.TemporaryDirectory() as keys:
        gnupg = f"export GNUPGHOME={keys};"
        owner.run(
            f"{gnupg} gpg -q --batch --passphrase '' --quick-gen-key 'Ada <ada@example.com>' "
            "ed25519; gpgconf --kill gpg-agent; git config commit.gpgSign true"
        )
        through(bench, COMMIT, folders=[keys], variables={"GNUPGHOME": keys})
        owner.run(f"{gnupg} git verify-commit HEAD")


def test_a_run_signs_through_the_connection_of_the_documentation(owner, agent, ws):
    ws.connect("signing", programs=["git"], sockets=[agent], variables={"SSH_AUTH_SOCK": agent})
    run = ws.run(sh(COMMIT, connections=["signing"]))
    assert "not signed" not in str(run.approve_all()).lower()
    assert "Not signed" not in str(run.data["result"])
    owner.run("git verify-commit HEAD")


def test_a_connection_without_the_key_commits_unsigned_and_keeps_its_settings(owner, key, bench):
    own = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "Bot"}
    tried = through(bench, COMMIT, variables=own)
    assert tried.changes.unsigned == (head(owner),)
    assert owner.run("git log --format=%an") == "Bot\n"


def test_without_a_connection_the_key_is_out_of_reach(key, bench):
    bench.write("look.sh", f"test -e {key} || echo absent")
    assert bench.rehearse("sh look.sh").output == "absent\n"


def test_a_change_set_of_the_first_release_loads(bench):
    stored = bench.blobs.put_json({"changes": [], "unrecorded": ["1 file changed in .git/"]})
    assert ChangeSet.load(bench.blobs, stored).unsigned == ()


def test_the_card_says_that_a_rehearsed_commit_is_not_signed(key, ws):
    assert ws.run(sh(COMMIT)).card()["notes"][0].startswith("Not signed: commit ")


@pytest.mark.parametrize(
    ("command", "warned"), [(f"{COMMIT} && git push", True), ("git push", False)]
)
def test_the_card_warns_before_a_commit_that_cannot_be_rehearsed(key, ws, command, warned):
    reasons = ws.run(sh(command)).card()["reasons"]
    assert any("is not signed" in reason for reason in reasons) == warned


def test_the_report_says_it_where_there_was_no_card(owner, key, ws, ada):
    run = ws.run(sh(COMMIT), autonomy="full").completes()
    said = f"Not signed: {head(owner)}."
    assert not run.cards
    assert run.data["result"]["other_changes"][0].startswith(said)
    assert said in ada.get(f"/runs/{run.id}/", follow=True).text
