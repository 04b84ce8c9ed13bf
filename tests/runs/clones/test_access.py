"""Who may clone what, and where a token goes. The tests start every server themselves."""

import hashlib
import json

import pytest

from runs.data import storage
from runs.models import Event, Workspace
from tests.support.clones import Cloned, git_in
from tests.support.git import need
from tests.support.hosts import Host, make_certificates
from tests.support.http import Handler, serving
from tests.support.network import serving as running
from tools.clones import guard
from tools.network import permits

TOKEN = "a-long-token-97531"


@pytest.fixture
def bob(api_for, names):
    return api_for("bob")


def refusal(api, expect, **body):
    answer = api.post("workspaces/", {"name": "shop", **body}, expect)
    assert not Workspace.objects.exists()
    return json.dumps(answer)


def nowhere_to_be_found(token, clone):
    files = (path for path in storage.home().rglob("*") if path.is_file() and clone.id in str(path))
    shown = [clone.api.get(f"workspaces/{clone.id}/{end}") for end in ("", "connections/")]
    texts = str([shown, list(Event.objects.values()), list(Workspace.objects.values())])
    return token not in texts and not any(token.encode() in path.read_bytes() for path in files)


def test_only_an_admin_clones_a_path_over_ssh_or_from_a_private_address(bob, remote, site):
    urls = [remote.url, f"file://{remote.url}", "git@code.test:acme/shop.git"]
    urls += [f"{site.url}/a/b.git", f"https://code.test:{site.port}/a/b.git"]
    for url in urls:
        assert "Only an admin" in refusal(bob, 403, clone=url)
    assert site.connections == 0


def test_bad_input_is_refused_without_repeating_a_token(api, remote, names):
    assert TOKEN not in refusal(api, 400, clone=f"https://bob:{TOKEN}@code.test/a/b.git")
    assert "which code host" in refusal(api, 400, clone="https://code.test/a/b", token=TOKEN)
    login = {"token": TOKEN, "code_host": "gitea"}
    assert "of a repository" in refusal(api, 400, clone="https://code.test/a", **login)
    assert "https://" in refusal(api, 400, clone=remote.url, **login)
    assert "goes with a git URL" in refusal(api, 400, **login)
    assert "Leave out `path`" in refusal(api, 400, clone=remote.url, path=remote.url)
    assert "not a clone" in refusal(api, 400, branch="main")
    assert "does not allow" in refusal(api, 400, clone=remote.url, branch="--force")


def test_a_clone_keeps_its_address_and_no_other_workspace_becomes_one(api, clone, idle_ws, folder):
    api.patch(f"workspaces/{clone.id}/", {"clone": str(folder)}, 409)
    api.patch(f"workspaces/{clone.id}/", {"path": str(folder)}, 409)
    api.patch(f"workspaces/{idle_ws.id}/", {"clone": str(folder)}, 409)
    api.post(f"workspaces/{idle_ws.id}/fetch/", expect=409)


def test_a_name_that_turns_private_is_refused_at_the_next_fetch(bob, remote, tmp_path, monkeypatch):
    """For a while, this machine's loopback stands for a public address."""
    monkeypatch.setenv("SSL_CERT_FILE", str(make_certificates(tmp_path) / "ca.pem"))
    git_in(tmp_path, "clone", "-q", "--bare", remote.url, "served/shop.git")
    with running(Host(tmp_path, tmp_path / "served")) as host:
        url = f"https://code.example.test:{host.port}/shop.git"
        with monkeypatch.context() as patched:
            for module in (guard, permits):
                patched.setattr(module, "is_public", lambda address: True)
            clone = Cloned.of(bob, url)
        assert clone.read("src/b.txt") == "b\n"
        connections = host.connections
        assert "has a private address" in clone.fetch()["error"]
        assert host.connections == connections
    assert clone.state["status"] == "ready"


def test_an_owner_cannot_turn_an_admins_token_to_another_repository(api, bob):
    """No name resolves here, so the clone fails, and nothing is sent."""
    login = {"token": TOKEN, "code_host": "gitea"}
    clone = Cloned.asked_for(api, "https://code.invalid/acme/shop", **login)
    assert "cannot be reached" in clone.let_the_worker_fetch()["error"]
    api.post(f"workspaces/{clone.id}/members/", {"username": "bob", "role": "owner"}, 201)
    other = {"clone": "https://code.invalid/acme/payroll"}
    assert "Enter one again" in str(bob.patch(f"workspaces/{clone.id}/", other, 400))
    plain = {"clone": "http://code.invalid/acme/payroll", **login}
    assert "https://" in str(bob.patch(f"workspaces/{clone.id}/", plain, 400))
    bob.patch(f"workspaces/{clone.id}/", other | login | {"token": "a-token-of-his-own"})
    assert len(api.all(f"workspaces/{clone.id}/connections/")) == 1


def test_a_certificate_that_is_not_trusted_is_refused(api, tmp_path):
    with running(Host(make_certificates(tmp_path), tmp_path)) as host:
        clone = Cloned.asked_for(api, f"https://{host.host}/shop.git")
        assert "certificate is not trusted" in clone.let_the_worker_fetch()["error"]


def test_a_redirect_to_another_private_address_is_not_followed(api, site):
    class Redirect(Handler):
        def do_GET(self):
            self.answer(302, b"", {"Location": site.url + self.path})

    with serving(Redirect) as url:
        state = Cloned.asked_for(api, f"{url}/a/b.git").let_the_worker_fetch()
    assert f"{site.host} has a private address" in state["error"]
    assert site.connections == 0


def test_a_server_that_repeats_the_token_does_not_get_it_into_the_error(api):
    class Echo(Handler):
        def do_GET(self):
            if login := self.headers["Authorization"]:
                self.answer(403, f"{TOKEN} {login}".encode(), {"Content-Type": "text/plain"})
            else:
                self.answer(401, b"", {"WWW-Authenticate": 'Basic realm="git"'})

    with serving(Echo) as url:
        clone = Cloned.asked_for(api, f"{url}/a/b.git", token=TOKEN, code_host="gitea")
        error = clone.let_the_worker_fetch()["error"]
    assert "remote:" in error
    assert "Basic aGVsaXg6" not in error
    assert nowhere_to_be_found(TOKEN, clone)


def test_ssh_is_run_with_the_host_and_the_path(api, remote, tmp_path, monkeypatch):
    ssh = tmp_path / "ssh"
    ssh.write_text(f'#!/bin/sh\ncd {remote.root.parent}\nfor last; do :; done\neval "$last"\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(ssh))
    assert Cloned.of(api, "git@code.test:shop").read("src/b.txt") == "b\n"


def test_a_private_repository_is_cloned_once_the_right_token_is_given(api, gitea):
    repository = gitea.add_repository({"a.txt": "1\n"})
    clone = Cloned.asked_for(api, repository.url.removesuffix(".git"))
    assert "give a token" in clone.let_the_worker_fetch()["error"]
    clone.set(token=TOKEN, code_host="gitea")
    assert "did not let Helix in" in clone.let_the_worker_fetch()["error"]
    clone.set(token=gitea.token)  # Helix knows the kind by now
    assert clone.let_the_worker_fetch()["status"] == "ready"
    repository.commit({"a.txt": "2\n"})
    clone.fetch()
    assert clone.read("a.txt") == "2\n"
    [connection] = api.all(f"workspaces/{clone.id}/connections/")
    assert (connection["name"], connection["address"]) == ("gitea", gitea.url)
    assert nowhere_to_be_found(gitea.token, clone)


def test_only_an_admin_copies_a_connection_and_only_for_its_own_host(idle_ws, member, gitea, site):
    connection = idle_ws.connect(**gitea.connection("ours"))["id"]
    body = {"name": "shop", "connection": connection}
    owner = member("bob", "owner")
    clone = Cloned.of(idle_ws.api, gitea.add_repository().url, connection=connection)
    idle_ws.api.post(f"workspaces/{clone.id}/members/", {"username": "bob", "role": "owner"}, 201)
    owner.patch(f"workspaces/{clone.id}/", {"connection": connection}, 403)
    idle_ws.api.post("workspaces/", {**body, "clone": f"{site.url}/a/b.git"}, 400)


def test_submodules_come_from_the_same_host_but_no_other_private_one(api, gitea, remote, site):
    library, top = gitea.add_repository({"lib.txt": "1\n"}), gitea.add_repository()
    urls = {"ssh": f"git@127.0.0.1:{library.name}.git", "path": remote.url}
    urls |= {"relative": f"../../{library.name}.git", "private": f"{site.url}/a/b.git"}
    for name, url in urls.items():
        remote.git(
            "update-index", "--add", "--cacheinfo", f"160000,{library.branches()['main']},{name}"
        )
        remote.git("config", "-f", ".gitmodules", f"submodule.{name}.path", name)
        remote.git("config", "-f", ".gitmodules", f"submodule.{name}.url", url)
    remote.git("add", ".gitmodules")
    remote.commit({})
    remote.git("push", "-q", top.url_with_token, "trunk")
    clone = Cloned.of(api, top.url, branch="trunk", token=gitea.token, code_host="gitea")
    assert sorted(path.parent.name for path in clone.root.glob("*/lib.txt")) == ["relative", "ssh"]
    assert [note.split()[2] for note in clone.state["notes"]] == ["path", "private"]
    assert site.connections == 0


def test_large_files_come_from_the_repositorys_own_server(api, gitea, remote, site):
    need("git-lfs")
    repository = gitea.add_repository()
    remote.git("lfs", "install", "--local")
    remote.commit({".gitattributes": "*.bin filter=lfs -text\n", "model.bin": "weights"})
    remote.git("push", "-q", repository.url_with_token, "trunk")
    remote.commit({".lfsconfig": f"[lfs]\nurl = {site.url}/lfs\n"})
    remote.git("push", "-q", "--no-verify", repository.url_with_token, "trunk")
    clone = Cloned.of(api, repository.url, branch="trunk", token=gitea.token, code_host="gitea")
    assert clone.read("model.bin") == "weights"
    assert clone.state["notes"] == []
    assert site.connections == 0


def test_a_large_file_is_not_downloaded_from_another_private_address(api, remote, tmp_path, site):
    need("git-lfs")
    oid = hashlib.sha256(b"hello").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 5\n"
    remote.commit({".gitattributes": "*.bin filter=lfs\n", "a.bin": pointer})
    remote.git("update-server-info")

    class Server(Handler):
        def do_GET(self):
            path = remote.root / ".git" / self.path.removeprefix("/shop.git/").partition("?")[0]
            self.answer(*((200, path.read_bytes()) if path.is_file() else (404, b"")))

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            offer = {"oid": oid, "actions": {"download": {"href": site.url}}}
            self.answer(200, json.dumps({"objects": [offer]}).encode())

    with serving(Server) as url:
        [note] = Cloned.of(api, f"{url}/shop.git").state["notes"]
    assert f"left as a pointer. {site.host} has a private address" in note
    assert site.connections == 0
