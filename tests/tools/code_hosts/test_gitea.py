"""Helix's side of a code host's API and of git, against a real Gitea."""

import os
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tools.code_hosts.http import CodeHostError
from tools.code_hosts.registry import api_of


@pytest.fixture(scope="module")
def repository(gitea):
    return gitea.add_repository()


def list_branches(url, variables):
    environment = {"PATH": os.environ["PATH"], "GIT_TERMINAL_PROMPT": "0", **variables}
    return subprocess.run(
        ["git", "ls-remote", url], env=environment, capture_output=True, text=True
    )


def test_git_reads_a_private_repository_only_with_the_connection(gitea, repository):
    assert list_branches(repository.url, {}).returncode
    listed = list_branches(repository.url, gitea.code_host().git_variables())
    assert "refs/heads/main" in listed.stdout


def test_git_gives_the_token_to_no_other_address(gitea, repository):
    elsewhere = replace(gitea.code_host(), address=gitea.url.replace("127.0.0.1", "localhost"))
    assert (
        "could not read Username" in list_branches(repository.url, elsewhere.git_variables()).stderr
    )


def test_only_those_who_may_push_have_write_access(gitea, repository):
    writer, reader, stranger = (gitea.add_user()[0] for _ in range(3))
    repository.add_collaborator(writer, "write")
    repository.add_collaborator(reader, "read")
    api = api_of(gitea.code_host())
    users = ("helix", writer, reader, stranger, "nobody-at-all", "../../../user", "")
    assert [user for user in users if api.may_write(repository.name, user)] == ["helix", writer]


def test_an_account_that_may_not_ask_about_others_is_told_what_it_needs(gitea, repository):
    user, token = gitea.add_user()
    repository.add_collaborator(user, "write")
    with pytest.raises(CodeHostError, match=f"an administrator of {repository.name}"):
        api_of(replace(gitea.code_host(), token=token)).may_write(repository.name, "helix")


def test_a_wrong_token_is_named_as_the_cause(gitea):
    assert api_of(gitea.code_host()).account() == "helix"
    with pytest.raises(CodeHostError, match="does not accept the token of the connection gitea"):
        api_of(replace(gitea.code_host(), token="0" * 40)).account()


def test_a_branchs_request_is_found_among_newer_ones_also_once_the_branch_is_gone(
    gitea, repository
):
    for branch in ("helix/first", "helix/second"):
        repository.call("POST", "branches", {"new_branch_name": branch, "old_ref_name": "main"})
        repository.commit({"new.txt": branch}, branch)
        repository.call("POST", "pulls", {"head": branch, "base": "main", "title": branch})
    assert [pull["number"] for pull in repository.call("GET", "pulls")] == [2, 1]
    repository.call("PATCH", "pulls/1", {"state": "closed"})
    repository.call("DELETE", "branches/helix/first")
    since = datetime.now(UTC) - timedelta(days=1)
    (found,) = api_of(gitea.code_host()).requests_from(repository.name, "helix/first", since)
    assert (found.number, found.state) == (1, "closed")
