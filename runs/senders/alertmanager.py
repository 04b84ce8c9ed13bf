"""The webhooks of Prometheus's Alertmanager, each of which is the state of a group of alerts."""

from base64 import b64decode
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from runs.errors import Invalid
from runs.senders.base import Dialect, Post, require_equal, require_fit_for_a_header

Status = Literal["firing", "resolved"]


class Alert(BaseModel):
    status: Status = "firing"
    labels: dict[str, str] = {}
    starts_at: str = Field("", alias="startsAt")

    @property
    def identity(self) -> list[Any]:
        """It stays the same in repeats and in `resolved`. A later firing has another start."""
        return [self.labels, self.starts_at]


class Group(BaseModel):
    status: Status
    alerts: list[Alert] = []

    @property
    def is_resolved(self) -> bool:
        return self.status == "resolved"


class Alertmanager(Dialect):
    default_title = (
        "join(': ', [commonLabels.alertname || alerts[0].labels.alertname, "
        "commonAnnotations.summary || alerts[0].annotations.summary][?@])"
    )
    default_key = "groupKey"
    where_the_secret_goes = (
        "In a receiver's `webhook_configs`, set `url` to the address, and "
        "`http_config.authorization.credentials` to the secret."
    )

    def authenticate(self, post: Post, secret: str) -> None:
        """Alertmanager signs nothing. It sends a bearer token, or a name and a password."""
        scheme, _, given = post.required_header("Authorization").partition(" ")
        if scheme.lower() == "basic":
            given = _password_in(given)
        require_equal(given, secret, "The credentials are wrong.")

    def check_secret(self, secret: str) -> None:
        require_fit_for_a_header(secret)

    def read(self, post: Post) -> dict[str, Any]:
        payload = super().read(post)
        group_of(payload)
        return payload


def group_of(payload: Any) -> Group:
    try:
        return Group.model_validate(payload)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"][:3]))
        raise Invalid(
            "payload", f"This is not what Alertmanager sends. {where}: {fault['msg']}."
        ) from None


def _password_in(credentials: str) -> str:
    try:
        return b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""
