"""The webhooks of GitHub, Gitea and GitLab."""

import hmac
from typing import Any

from runs.senders.base import (
    Dialect,
    Origin,
    Post,
    require_equal,
    require_fit_for_a_header,
    text_at,
)

_WRONG_SIGNATURE = "The signature does not match."
_LINKS_FOR_PEOPLE = ("html_url", "target_url", "details_url")


class GitHub(Dialect):
    id_header = "X-GitHub-Delivery"
    event_header = "X-GitHub-Event"
    default_title = (
        "issue.title || pull_request.title || workflow_run.name || check_run.name || context"
    )
    where_the_secret_goes = (
        "In the repository's Settings, under Webhooks, enter the address as Payload URL and the "
        "secret as Secret. Then choose the events to send."
    )
    # Gitea's payloads follow GitHub's, except that it writes `synchronized`.
    _BRANCH = (
        "workflow_run.head_branch || workflow_job.head_branch || check_suite.head_branch"
        " || check_run.check_suite.head_branch || ref"
        " || (contains(['opened', 'edited', 'synchronize', 'synchronized'], action)"
        " && !comment && !review && pull_request.head.ref)"
    )
    _COMMIT = (
        "workflow_run.head_sha || workflow_job.head_sha || check_suite.head_sha"
        " || check_run.head_sha || sha"
    )

    def authenticate(self, post: Post, secret: str) -> None:
        given = post.required_header("X-Hub-Signature-256")
        require_equal(given, f"sha256={_signature(secret, post.body)}", _WRONG_SIGNATURE)

    def for_a_model(self, payload: Any) -> Any:
        """Each user and repository in a payload comes with a dozen or more addresses of the API."""
        if isinstance(payload, list):
            return [self.for_a_model(item) for item in payload]
        if not isinstance(payload, dict):
            return payload
        return {
            name: self.for_a_model(value)
            for name, value in payload.items()
            if name in _LINKS_FOR_PEOPLE or not name.endswith("_url")
        }

    def is_a_ping(self, event: str) -> bool:
        return event == "ping"

    def origin(self, payload: Any) -> Origin:
        person = text_at("sender.login", payload)
        return Origin(
            person=person,
            repository=text_at("repository.html_url", payload),
            is_its_owner=bool(person) and person == text_at("repository.owner.login", payload),
            branch=text_at(self._BRANCH, payload).removeprefix("refs/heads/"),
            commit=text_at(self._COMMIT, payload),
        )


class Gitea(GitHub):
    id_header = "X-Gitea-Delivery"
    event_header = "X-Gitea-Event"
    where_the_secret_goes = (
        "In the repository's Settings, under Webhooks, add one of the type Gitea. Enter the "
        "address as Target URL and the secret as Secret. Then choose the events to send."
    )

    def authenticate(self, post: Post, secret: str) -> None:
        """Unlike GitHub, Gitea signs only the JSON, also when it sends that in a form."""
        given = post.required_header("X-Gitea-Signature")
        require_equal(given, _signature(secret, post.json), _WRONG_SIGNATURE)


class GitLab(Dialect):
    # X-Gitlab-Event-UUID will not do: a webhook that another one has caused shares its value.
    id_header = "Idempotency-Key"
    event_header = "X-Gitlab-Event"
    default_title = "issue.title || merge_request.title || object_attributes.title || commit.title"
    where_the_secret_goes = (
        "In the project's Settings, under Webhooks, enter the address as URL and the secret as "
        "Secret token. Then choose the events to send."
    )
    _BRANCH = (
        "(object_kind == 'pipeline' && (merge_request.source_branch || object_attributes.ref))"
        " || (object_kind == 'merge_request' && !(changes.labels)"
        " && contains(['open', 'update'], object_attributes.action)"
        " && object_attributes.source_branch)"
        " || ref"
    )

    def authenticate(self, post: Post, secret: str) -> None:
        require_equal(post.required_header("X-Gitlab-Token"), secret, "The token is wrong.")

    def check_secret(self, secret: str) -> None:
        require_fit_for_a_header(secret)

    def origin(self, payload: Any) -> Origin:
        return Origin(
            person=text_at("user.username || user_username", payload),
            repository=text_at("project.web_url", payload),
            branch=text_at(self._BRANCH, payload).removeprefix("refs/heads/"),
            commit=text_at("(object_kind == 'pipeline' && object_attributes.sha) || sha", payload),
        )


def _signature(secret: str, signed: bytes) -> str:
    return hmac.digest(secret.encode(), signed, "sha256").hex()
