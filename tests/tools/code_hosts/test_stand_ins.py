"""Helix's side of GitHub's and GitLab's APIs, against stand-ins."""

import json
import time
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

import pytest
from pydantic import BaseModel, TypeAdapter

from tests.support import code_hosts
from tests.support.code_hosts import NAME, TOKEN, refusing_address, reply
from tools.code_hosts.api import State
from tools.code_hosts.github import api_address
from tools.code_hosts.http import CodeHostError
from tools.code_hosts.registry import api_of

LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
REQUEST = {"branch": "fix", "base": "main", "title": "Fix it", "body": "Fixed."}
only_github = pytest.mark.parametrize("host", [code_hosts.GitHub], indirect=True)


@pytest.fixture(params=[code_hosts.GitHub, code_hosts.GitLab])
def host(request, tmp_path):
    with request.param(tmp_path).running() as host:
        yield host


@pytest.fixture
def remote(host):
    return api_of(host.code_host())


def test_only_those_who_may_push_have_write_access(remote):
    users = ("helix", "ada", "rita", "sam", "nobody", "ada/../helix", "ada?x=", "")
    assert [user for user in users if remote.may_write(NAME, user)] == ["helix", "ada"]
    assert not remote.may_write(f"{NAME}/../shop", "ada")


def test_it_is_known_whether_the_tokens_account_may_push(host, remote):
    assert remote.repository(NAME).may_push
    host.access["helix"] = "read"
    assert not remote.repository(NAME).may_push
    with pytest.raises(CodeHostError, match="no repository acme/other, or the token"):
        remote.repository("acme/other")


def test_a_branchs_requests_are_found_on_every_page_and_a_forks_are_not(host, remote):
    for state in ("merged", "closed", "open"):
        host.add_pull("fix", state=state)
        host.add_pull("fix", from_a_fork=True)
        host.add_pull("other")
    found = [(each.number, each.state) for each in remote.requests_from(NAME, "fix", LONG_AGO)]
    assert found == [(7, State.OPEN), (4, State.CLOSED), (1, State.MERGED)]
    assert len(host.asked) == 3
    assert remote.pull_request(NAME, 99) is None


def test_a_refusal_has_the_hosts_own_reason(remote):
    remote.open_request(NAME, **REQUEST)
    with pytest.raises(CodeHostError, match=r"answered (422|409): .*request already exists for"):
        remote.open_request(NAME, **REQUEST)


def test_a_rate_limit_says_when_to_try_again(host, remote):
    host.trap("GET", host.rate_limit(time.time() + 3600))
    with pytest.raises(CodeHostError, match=r"rate limit is reached. Try again in [56]\d minutes"):
        remote.account()
    secondary = {"message": "You have exceeded a secondary rate limit."}
    host.trap("GET", reply(403, secondary, {"Retry-After": 90}))
    with pytest.raises(CodeHostError, match="Try again in 2 minutes"):
        remote.may_write(NAME, "ada")


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (reply(401, {}), "does not accept the token of the connection host"),
        (reply(403, {"message": f"Not {TOKEN}"}), r"403: Not \[redacted:host\]. Check what"),
        ((502, b"<html>\xff", {}), "answered 502: Bad Gateway"),
        ((200, b"<html>Sign in", {}), "does not answer as Git"),
    ],
)
def test_each_failure_is_a_sentence(host, remote, answer, said):
    host.trap("GET", answer)
    with pytest.raises(CodeHostError, match=said):
        remote.account()


def test_a_host_that_is_down_is_named(host):
    with refusing_address() as address, pytest.raises(CodeHostError, match="did not answer"):
        api_of(replace(host.code_host(), address=address)).account()


def test_neither_a_redirect_nor_a_link_takes_the_token_elsewhere(host, remote):
    with code_hosts.Front(host.url).running() as elsewhere:
        host.trap("GET", reply(307, {}, {"Location": f"{elsewhere.url}/user"}))
        with pytest.raises(CodeHostError, match="sends a token to no other address"):
            remote.account()
        host.trap("GET", reply(200, [], {"Link": f'<{elsewhere.url}/x?page=2>; rel="next"'}))
        assert list(remote.requests_from(NAME, "fix", LONG_AGO)) == []
        assert elsewhere.asked == []
    assert host.asked[-1][0].query == {"page": "2"}


@pytest.mark.parametrize(
    ("address", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.com", "https://git.example.com/api/v3"),
    ],
)
def test_each_kind_of_github_has_its_api_elsewhere(address, api):
    assert api_address(address) == api


def require_described(value, model):
    """Each field is one that GitHub describes, with that type. The stand-in leaves others out."""
    for name, given in value.items():
        annotation = model.model_fields[name].annotation
        if isinstance(given, dict):
            require_described(given, next(models_in(annotation)))
        else:
            TypeAdapter(annotation).validate_python(given)


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for inner in get_args(annotation):
        yield from models_in(inner)


@pytest.mark.slow
@only_github
def test_the_stand_in_and_helix_both_follow_githubs_description(host, remote):
    described = pytest.importorskip("githubkit_schemas.latest.models")
    remote.describe(NAME, remote.open_request(NAME, **REQUEST).number, "Fixed again.")
    bodies = (
        described.ReposOwnerRepoPullsPostBody,
        described.ReposOwnerRepoPullsPullNumberPatchBody,
    )
    for (asked, _), model in zip(host.asked, bodies, strict=True):
        require_described(json.loads(asked.body), model)
        model.model_validate_json(asked.body)
    for pull in (host.pulls[0], host.add_pull("old", state="merged")):
        require_described(host.shown(pull), described.PullRequest)
        require_described(host.shown(pull), described.PullRequestSimple)
    for (_, body, _), model in (
        (host.get_user(None), described.PrivateUser),
        (host.get_repository(None), described.FullRepository),
        (host.get_permission(None, "ada"), described.RepositoryCollaboratorPermission),
        (host.create_pull(host.asked[0][0]), described.ValidationError),
        (host.refusal(404), described.BasicError),
    ):
        require_described(json.loads(body), model)
